//! What each key does, in each mode.

use std::mem;

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use stillroom::text::one_line;

use super::{Action, App, Field, Focus, Mode, Picker, Preview, View};

/// How far Page Up and Page Down move the cursor.
const PAGE: isize = 10;
/// How far one key scrolls the details.
const SCROLL: isize = 3;

impl App {
    pub(super) fn press(&mut self, key: KeyEvent) {
        self.notice = None;
        // Ctrl-A must not pass for `a`.
        if key.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT) {
            return self.press_chord(key);
        }
        let is_typing = self.is_typing();
        match (key.code, &self.mode) {
            (code, Mode::ApproveAll(_) | Mode::Help) => self.answer(code),
            (KeyCode::Up, _) if key.modifiers == KeyModifiers::SHIFT => self.scroll(-SCROLL),
            (KeyCode::Down, _) if key.modifiers == KeyModifiers::SHIFT => self.scroll(SCROLL),
            (KeyCode::Up, _) => self.step(-1),
            (KeyCode::Down, _) => self.step(1),
            (KeyCode::PageUp, _) => self.step(-PAGE),
            (KeyCode::PageDown, _) => self.step(PAGE),
            (KeyCode::Home, _) => self.step(isize::MIN),
            (KeyCode::End, _) => self.step(isize::MAX),
            (KeyCode::Left | KeyCode::Right, _)
                if self.is_browsing || key.modifiers == KeyModifiers::SHIFT =>
            {
                self.step_in_session(key.code == KeyCode::Right);
            }
            (KeyCode::Tab | KeyCode::BackTab, _) if self.is_browsing => {}
            (KeyCode::Tab | KeyCode::Right, Mode::Browse) => self.turn(1),
            (KeyCode::BackTab | KeyCode::Left, Mode::Browse) => self.turn(View::ALL.len() - 1),
            (KeyCode::Enter, _) => self.answer(KeyCode::Enter),
            (KeyCode::Esc, _) => self.escape(),
            (KeyCode::Backspace, _) => self.edit_input(|text| _ = text.pop()),
            (KeyCode::Char(letter), _) if is_typing => self.edit_input(|text| text.push(letter)),
            (KeyCode::Char(letter), _) => self.command(letter),
            _ => {}
        }
    }

    /// Pasted text is never taken for commands.
    pub(super) fn paste(&mut self, pasted: &str) {
        self.edit_input(|text| text.push_str(&one_line(pasted)));
    }

    fn command(&mut self, letter: char) {
        let is_stale = self.view == View::Stale;
        match letter {
            'j' => self.step(1),
            'k' => self.step(-1),
            'g' => self.step(isize::MIN),
            'G' => self.step(isize::MAX),
            'J' => self.scroll(SCROLL),
            'K' => self.scroll(-SCROLL),
            ' ' => self.list_of(self.view).toggle(),
            'a' | 'c' if is_stale => self.decide(Action::Confirm),
            'r' if is_stale => self.decide(Action::Retire),
            'a' => self.decide(Action::Approve),
            'r' => self.decide(Action::Reject),
            'A' if !is_stale => self.ask_to_approve_all(),
            't' => self.pick(Field::Type),
            's' if !is_stale => self.pick(Field::Subject),
            'w' if !is_stale => self.decide(Action::MakeGlobal),
            'e' => {
                self.decide_on(self.list().current().into_iter().cloned().collect(), Action::Edit)
            }
            'u' => self.undo(),
            '/' => self.mode = Mode::Filter,
            '?' => self.mode = Mode::Help,
            'q' => self.is_quitting = true,
            '1' => self.view = View::Waiting,
            '2' => self.view = View::Stale,
            '3' => self.view = View::Search,
            _ => {}
        }
    }

    fn press_chord(&mut self, key: KeyEvent) {
        match key.code {
            _ if key.modifiers != KeyModifiers::CONTROL => {}
            KeyCode::Char('c') => self.is_quitting = true,
            KeyCode::Char('n') => self.step(1),
            KeyCode::Char('p') => self.step(-1),
            KeyCode::Char('r') => self.resume(),
            KeyCode::Char('u') => self.edit_input(String::clear),
            // Some terminals send this for Backspace.
            KeyCode::Char('h') => self.edit_input(|text| _ = text.pop()),
            KeyCode::Char('w') => self.edit_input(|text| {
                text.truncate(text.trim_end().trim_end_matches(|it| it != ' ').len());
            }),
            _ => {}
        }
    }

    /// Ends the mode, and carries out what it asked if the key says yes.
    fn answer(&mut self, code: KeyCode) {
        match (mem::take(&mut self.mode), code) {
            (Mode::ApproveAll(claims), KeyCode::Enter | KeyCode::Char('y' | 'Y')) => {
                self.decide_on(claims, Action::Approve);
            }
            (Mode::Pick(picker), _) => match picker.action() {
                Some(action) => self.decide_on(picker.claims, action),
                None => self.mode = Mode::Pick(picker),
            },
            _ => {}
        }
    }

    fn escape(&mut self) {
        match (mem::take(&mut self.mode), self.view) {
            (Mode::Filter, view) => self.list_of(view).edit_filter(String::clear),
            (Mode::Browse, View::Search) if self.search.query.is_empty() => {
                if self.is_browsing {
                    self.is_quitting = true;
                } else {
                    self.view = View::Waiting;
                }
            }
            (Mode::Browse, View::Search) => self.search.query.clear(),
            (Mode::Browse, view) => self.list_of(view).widen(),
            _ => {}
        }
    }

    fn is_typing(&self) -> bool {
        matches!((&self.mode, self.view), (Mode::Filter | Mode::Pick(_), _) | (_, View::Search))
    }

    fn edit_input(&mut self, edit: impl FnOnce(&mut String)) {
        match (&mut self.mode, self.view) {
            (Mode::Pick(picker), _) => {
                edit(&mut picker.input);
                picker.cursor = 0;
            }
            (Mode::Filter, view) => self.list_of(view).edit_filter(edit),
            (_, View::Search) => edit(&mut self.search.query),
            _ => {}
        }
    }

    fn step(&mut self, rows: isize) {
        match (&mut self.mode, self.view) {
            (Mode::Pick(picker), _) => picker.step(rows),
            (_, View::Search) => self.search.step(rows),
            (_, view) => self.list_of(view).step(rows),
        }
    }

    fn step_in_session(&mut self, is_forward: bool) {
        let Some(Preview::Conversation(turn, _)) = self.preview() else { return };
        let (neighbour, end) =
            if is_forward { (&turn.next, "last") } else { (&turn.previous, "first") };
        match neighbour {
            Some(neighbour) => self.search.stepped_to = Some(neighbour.id.clone()),
            None => self.complain(format!("This is the {end} turn of its session.")),
        }
    }

    fn resume(&mut self) {
        match self.focus() {
            Some(Focus::Turn(id)) => self.resuming = Some(id),
            _ if self.view == View::Search => {
                self.complain("Move to a turn first. Only a turn has a session.")
            }
            _ => {}
        }
    }

    fn scroll(&mut self, lines: isize) {
        self.viewport.details = self.viewport.details.saturating_add_signed(lines);
    }

    fn turn(&mut self, views: usize) {
        self.view = View::ALL[(self.view as usize + views) % View::ALL.len()];
    }

    fn pick(&mut self, field: Field) {
        self.mode = Picker::open(field, self.list()).map_or(Mode::Browse, Mode::Pick);
    }

    fn ask_to_approve_all(&mut self) {
        let claims = self.waiting.group();
        match claims.first().map(|claim| &claim.subject) {
            Some(Some(_)) => self.mode = Mode::ApproveAll(claims),
            // There is nothing to ask: this is refused, with the reason.
            _ => self.decide_on(claims, Action::Approve),
        }
    }
}
