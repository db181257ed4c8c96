//! Holds requests back after an edit of the `[privacy]` keys, until the index has followed it.

use std::{
    convert::Infallible,
    task::{Context, Poll},
};

use tonic::{
    body::Body,
    codegen::{BoxFuture, Service, http},
    server::NamedService,
};

use super::{Api, status};

#[derive(Clone)]
pub struct Gated<S>(Api, S);

impl Api {
    pub(super) fn gated<S>(&self, service: impl FnOnce(Self) -> S) -> Gated<S> {
        Gated(self.clone(), service(self.clone()))
    }
}

impl<S: NamedService> NamedService for Gated<S> {
    const NAME: &'static str = S::NAME;
}

impl<S> Service<http::Request<Body>> for Gated<S>
where
    S: Service<http::Request<Body>, Response = http::Response<Body>, Error = Infallible>,
    S: Clone + Send + 'static,
    S::Future: Send,
{
    type Response = S::Response;
    type Error = Infallible;
    type Future = BoxFuture<S::Response, Infallible>;

    /// Generated services are always ready.
    fn poll_ready(&mut self, _: &mut Context) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: http::Request<Body>) -> Self::Future {
        let Self(api, mut service) = self.clone();
        Box::pin(async move {
            match api.ingest.privacy_applied(&api.store, &api.config.current().privacy).await {
                Ok(()) => service.call(request).await,
                Err(error) => Ok(status(error).into_http()),
            }
        })
    }
}
