//! Takes the terminal over, reads it, lends it to an editor, and gives it back however the review
//! ends.

use std::{
    fs,
    io::{self, BufWriter, Stdout},
    panic,
    sync::{Once, mpsc},
    thread,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use ratatui::{
    Frame, Terminal,
    backend::CrosstermBackend,
    crossterm::{
        cursor::Show,
        event::{self, DisableBracketedPaste, EnableBracketedPaste, Event},
        execute,
        terminal::{self, Clear, ClearType, EnterAlternateScreen, LeaveAlternateScreen},
    },
};
use stillroom::{
    places::Environment,
    v1::{Receipt, receipt::Change},
};
use tokio::{
    process::Command,
    sync::mpsc::{UnboundedReceiver, unbounded_channel},
};

/// The longest that one read holds on to the keyboard.
const READ_TIMEOUT: Duration = Duration::from_millis(100);
/// Holds a whole frame, so that the terminal never shows half of one.
const FRAME_BYTES: usize = 64 << 10;

/// The terminal is ours for as long as this lives.
pub struct Screen(Terminal<CrosstermBackend<BufWriter<Stdout>>>);

impl Screen {
    pub fn take() -> io::Result<Self> {
        static HOOK: Once = Once::new();
        // A panic's message would otherwise vanish with the alternate screen.
        HOOK.call_once(|| {
            let report = panic::take_hook();
            panic::set_hook(Box::new(move |panic| {
                give_back();
                report(panic);
            }));
        });
        let output = BufWriter::with_capacity(FRAME_BYTES, io::stdout());
        let screen = Self(Terminal::new(CrosstermBackend::new(output))?);
        terminal::enable_raw_mode()?;
        execute!(io::stdout(), EnterAlternateScreen, Clear(ClearType::All), EnableBracketedPaste)?;
        Ok(screen)
    }

    pub fn draw(&mut self, render: impl FnOnce(&mut Frame)) -> io::Result<()> {
        self.0.draw(render).map(drop)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        give_back();
    }
}

/// Failures are ignored, since after a hang-up there is no terminal left to put right.
fn give_back() {
    if terminal::is_raw_mode_enabled().unwrap_or(true) {
        let _ = execute!(io::stdout(), DisableBracketedPaste, LeaveAlternateScreen, Show);
        let _ = terminal::disable_raw_mode();
    }
}

/// Reads only when asked, so that it takes no key that is meant for an editor.
pub struct Keyboard {
    ask: mpsc::Sender<()>,
    answers: UnboundedReceiver<io::Result<Option<Event>>>,
    is_asked: bool,
}

impl Keyboard {
    pub fn new() -> Self {
        let ((ask, asked), (answer, answers)) = (mpsc::channel(), unbounded_channel());
        let read = || event::poll(READ_TIMEOUT)?.then(event::read).transpose();
        // Nothing waits for this thread: on a terminal that has hung up, a read never returns.
        thread::spawn(move || asked.iter().try_for_each(|()| answer.send(read())));
        Self { ask, answers, is_asked: false }
    }

    /// No event is lost if this is cancelled.
    pub async fn next(&mut self) -> io::Result<Event> {
        loop {
            if !self.is_asked {
                self.is_asked = self.ask.send(()).is_ok();
            }
            if let Some(event) = self.answer().await? {
                return Ok(event);
            }
        }
    }

    /// Waits until nothing is being read.
    pub async fn release(&mut self) -> io::Result<()> {
        if self.is_asked {
            self.answer().await?;
        }
        Ok(())
    }

    async fn answer(&mut self) -> io::Result<Option<Event>> {
        let answer = self.answers.recv().await.ok_or(io::ErrorKind::UnexpectedEof)?;
        self.is_asked = false;
        answer
    }
}

/// Opens a note in the person's editor. Returns what changed, so that it can be undone like any decision.
pub async fn edit(environment: &Environment, path: String) -> Result<Receipt> {
    let editor =
        ["VISUAL", "EDITOR"].iter().find_map(|name| environment.text(name)).unwrap_or("vi");
    let before = fs::read_to_string(&path).with_context(|| format!("cannot read {path}"))?;
    // As with git, the variable is a shell command, such as `code --wait`.
    let script = format!("{editor} \"$@\"");
    let status = Command::new("/bin/sh").args(["-c", &script, editor, &path]).status().await?;
    let after = fs::read_to_string(&path).ok();
    if after.as_ref() == Some(&before) {
        ensure!(status.success(), "`{editor}` ended with {status}. Set EDITOR to your editor.");
        return Ok(Receipt::default());
    }
    Ok(Receipt { changes: vec![Change { path, before: Some(before), after }] })
}
