//! Messages that were typed while the agent worked.
//!
//! One that waits for the turn to end gets a `user` record. One that the turn absorbs gets an
//! attachment in most versions, before or after the queue says so, and in others nothing more.

use std::{collections::VecDeque, mem};

use serde::{Deserialize, Serialize};

use crate::logs::recorder::Prompt;

/// Some versions never say what became of an entry.
const MAX_WAITING: usize = 32;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Queue {
    /// An entry that no person typed is empty.
    waiting: VecDeque<Option<Prompt>>,
    /// Known from the queue alone, so far.
    absorbed: Vec<Prompt>,
    /// The gists of those whose attachment came before the queue's record.
    attached: Vec<i64>,
}

impl Queue {
    pub fn enqueue(&mut self, prompt: Option<Prompt>) {
        if self.waiting.len() == MAX_WAITING {
            self.waiting.pop_front();
        }
        self.waiting.push_back(prompt);
    }

    pub fn dequeue(&mut self) {
        self.waiting.pop_front();
    }

    /// The person took the messages back, to edit them.
    pub fn clear(&mut self) {
        self.waiting.clear();
    }

    /// The turn took in a message that the record names.
    pub fn absorb(&mut self, prompt: Option<Prompt>) {
        let Some(prompt) = prompt else { return };
        self.stop_waiting(&prompt);
        match self.attached.iter().position(|&gist| gist == prompt.digest()) {
            Some(twin) => drop(self.attached.remove(twin)),
            None => self.absorbed.push(prompt),
        }
    }

    /// The turn took in an entry that the record does not name. It takes all typed ones that wait.
    pub fn absorb_next(&mut self) {
        let next = self.waiting.iter().position(Option::is_some).unwrap_or(0);
        self.absorbed.extend(self.waiting.remove(next).flatten());
    }

    /// The message has come as an attachment.
    pub fn attached(&mut self, prompt: &Prompt) {
        self.stop_waiting(prompt);
        match self.absorbed.iter().position(|queued| queued.digest() == prompt.digest()) {
            Some(twin) => drop(self.absorbed.remove(twin)),
            None => self.attached.push(prompt.digest()),
        }
    }

    /// The message has come in a `user` record.
    pub fn remove(&mut self, prompt: &Prompt) {
        self.stop_waiting(prompt);
        self.absorbed.retain(|queued| queued.digest() != prompt.digest());
        self.attached.clear();
    }

    pub fn take_absorbed(&mut self) -> Vec<Prompt> {
        mem::take(&mut self.absorbed)
    }

    fn stop_waiting(&mut self, prompt: &Prompt) {
        let is_it =
            |entry: &Option<Prompt>| entry.as_ref().is_some_and(|it| it.text() == prompt.text());
        if let Some(at) = self.waiting.iter().position(is_it) {
            self.waiting.remove(at);
        }
    }
}
