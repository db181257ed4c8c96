//! A call that is under way, of which only the latest matters.

use std::future;

use futures_util::{FutureExt, future::LocalBoxFuture};

pub struct Errand<'a, T>(Option<LocalBoxFuture<'a, T>>);

impl<'a, T> Errand<'a, T> {
    pub fn none() -> Self {
        Self(None)
    }

    pub fn is_running(&self) -> bool {
        self.0.is_some()
    }

    /// Cancels the call before it, if that is still running.
    pub fn start(&mut self, call: impl Future<Output = T> + 'a) {
        self.0 = Some(call.boxed_local());
    }

    /// With no call, this waits for ever. The call goes on if this is cancelled.
    pub async fn end(&mut self) -> T {
        let Some(call) = &mut self.0 else { return future::pending().await };
        let outcome = call.await;
        self.0 = None;
        outcome
    }
}
