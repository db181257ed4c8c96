//! What the stemmer does not know of English.

/// Whether a word in lower case holds a sentence together, and says nothing of its topic.
/// Stubs such as `didn` and `t` are what a split leaves of contractions.
#[rustfmt::skip]
pub fn is_stop_word(word: &str) -> bool {
    matches!(word,
        "a" | "about" | "after" | "again" | "all" | "also" | "am" | "an" | "and" | "any"
        | "anything" | "are" | "aren" | "as" | "at" | "be" | "because" | "been" | "before"
        | "being" | "both" | "but" | "by" | "can" | "could" | "couldn" | "d" | "did" | "didn"
        | "do" | "does" | "doesn" | "doing" | "don" | "done" | "during" | "each" | "ever" | "for"
        | "from" | "had" | "hadn" | "has" | "hasn" | "have" | "haven" | "having" | "he" | "her"
        | "here" | "hers" | "him" | "his" | "how" | "i" | "if" | "in" | "into" | "is" | "isn" | "it"
        | "its" | "just" | "likely" | "ll" | "m" | "many" | "me" | "mention" | "mentioned"
        | "might" | "more" | "most" | "much" | "my" | "no" | "nor" | "not" | "of" | "on" | "once"
        | "only" | "or" | "other" | "our" | "ours" | "please" | "re" | "s" | "said" | "say"
        | "shall" | "she" | "should" | "shouldn" | "so" | "some" | "something" | "such" | "t"
        | "tell" | "than" | "that" | "the" | "their" | "theirs" | "them" | "then" | "there"
        | "these" | "they" | "thing" | "things" | "this" | "those" | "to" | "too" | "us" | "ve"
        | "very" | "was" | "wasn" | "we" | "were" | "weren" | "what" | "when" | "where"
        | "whether" | "which" | "while" | "who" | "whom" | "whose" | "why" | "will" | "with"
        | "would" | "wouldn" | "you" | "your" | "yours"
    )
}

/// The words that `start` becomes if it breaks off inside an ending: "running" for "runni".
pub fn with_ending_finished(start: &str) -> impl Iterator<Item = String> {
    /// With less before it, an ending is rather the start of another word.
    const SHORTEST_ROOT: usize = 3;
    const ENDINGS: [&str; 23] = [
        "ability", "able", "al", "ance", "ant", "ation", "ator", "ed", "ence", "ent", "er", "ful",
        "ible", "ical", "ies", "ing", "ion", "ity", "ive", "ization", "ly", "ment", "ness",
    ];
    let cuts = ENDINGS.into_iter().flat_map(|it| (1..it.len()).map(move |at| it.split_at(at)));
    let begun = cuts.filter(move |&(typed, _)| {
        start.strip_suffix(typed).is_some_and(|root| root.len() >= SHORTEST_ROOT)
    });
    begun.map(move |(_, rest)| format!("{start}{rest}"))
}

/// Undoes an irregular inflection. People ask what they did choose, and the log says "chose".
pub fn base_form(word: &str) -> &str {
    match word {
        "began" | "begun" => "begin",
        "broke" | "broken" => "break",
        "brought" => "bring",
        "built" => "build",
        "bought" => "buy",
        "caught" => "catch",
        "children" => "child",
        "chose" | "chosen" => "choose",
        "came" => "come",
        "drew" | "drawn" => "draw",
        "drove" | "driven" => "drive",
        "ate" | "eaten" => "eat",
        "fell" | "fallen" => "fall",
        "felt" => "feel",
        "found" => "find",
        "flew" | "flown" => "fly",
        "forgot" | "forgotten" => "forget",
        "froze" | "frozen" => "freeze",
        "got" | "gotten" => "get",
        "gave" | "given" => "give",
        "goes" | "went" | "gone" => "go",
        "grew" | "grown" => "grow",
        "hung" => "hang",
        "heard" => "hear",
        "hid" | "hidden" => "hide",
        "held" => "hold",
        "indices" => "index",
        "kept" => "keep",
        "knew" | "known" => "know",
        "lost" => "lose",
        "made" => "make",
        "meant" => "mean",
        "met" => "meet",
        "overrode" | "overridden" => "override",
        "overwrote" | "overwritten" => "overwrite",
        "paid" => "pay",
        "rebuilt" => "rebuild",
        "rewrote" | "rewritten" => "rewrite",
        "ran" => "run",
        "saw" | "seen" => "see",
        "sold" => "sell",
        "sent" => "send",
        "shown" => "show",
        "slept" => "sleep",
        "spoke" | "spoken" => "speak",
        "spent" => "spend",
        "stuck" => "stick",
        "took" | "taken" => "take",
        "taught" => "teach",
        "told" => "tell",
        "thought" => "think",
        "threw" | "thrown" => "throw",
        "understood" => "understand",
        "won" => "win",
        "wrote" | "written" => "write",
        regular => regular,
    }
}
