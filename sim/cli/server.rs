//! The playground over HTTP. It answers its own page, and nobody else.

use super::Failure;
use crate::{
    explore::{Progress, STACK_BYTES},
    play::{self, Engine},
};
use http_body_util::{BodyExt, Full, Limited};
use hyper::{
    Method, Request, Response, StatusCode,
    body::{Bytes, Incoming},
    header::{self, HeaderName},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::TokioIo;
use std::{
    convert::Infallible,
    io,
    net::{Ipv4Addr, TcpListener},
    sync::{Arc, atomic::Ordering::Relaxed},
};

const MOST_BYTES: usize = 32 << 20;
const MOST_THREADS: usize = 8;

pub(super) struct Server {
    listener: TcpListener,
    site: Arc<Site>,
}

struct Site {
    port: u16,
    page: Bytes,
    engine: Engine,
}

/// Ends the work on an ask when nobody waits for its answer any more.
struct Waiting(Arc<Progress>);

impl Drop for Waiting {
    fn drop(&mut self) {
        self.0.interrupted.store(true, Relaxed);
    }
}

impl Server {
    pub fn bind(port: u16, engine: Engine) -> Result<Self, Failure> {
        let bind = || -> io::Result<Self> {
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
            listener.set_nonblocking(true)?;
            let (port, page) = (listener.local_addr()?.port(), play::page(None).into());
            Ok(Self { listener, site: Arc::new(Site { port, page, engine }) })
        };
        bind().map_err(|error| {
            let help = "give another --port, or leave it out";
            Failure::input(format!("cannot listen on port {port}: {error}"), help)
        })
    }

    pub fn address(&self) -> String {
        format!("http://{}:{}/", Ipv4Addr::LOCALHOST, self.site.port)
    }

    /// Returns only if it cannot go on.
    pub fn serve(self) -> Failure {
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        runtime.enable_io().thread_stack_size(STACK_BYTES).max_blocking_threads(MOST_THREADS);
        let Err(error) = runtime.build().and_then(|runtime| runtime.block_on(self.accept()));
        Failure::bare(format!("cannot serve the playground: {error}"))
    }

    async fn accept(self) -> io::Result<Infallible> {
        let listener = tokio::net::TcpListener::from_std(self.listener)?;
        loop {
            let ((stream, _), site) = (listener.accept().await?, self.site.clone());
            let respond = service_fn(move |request| {
                let site = site.clone();
                async move { Ok::<_, Infallible>(site.respond(request).await) }
            });
            tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), respond));
        }
    }
}

impl Site {
    /// Another site's page may send requests here, or have its own name lead here. So each must
    /// name this server, and an ask must come from a page that does.
    fn is_own(&self, request: &Request<Incoming>) -> bool {
        let read = |name: HeaderName| request.headers().get(name).and_then(|it| it.to_str().ok());
        let port = if self.port == 80 { String::new() } else { format!(":{}", self.port) };
        let names = ["127.0.0.1", "localhost"].map(|name| format!("{name}{port}"));
        let Some(host) = read(header::HOST).filter(|host| names.iter().any(|it| it == host)) else {
            return false;
        };
        match read(header::ORIGIN) {
            Some(origin) => origin.strip_prefix("http://") == Some(host),
            None => request.method() == Method::GET,
        }
    }

    async fn respond(self: Arc<Self>, request: Request<Incoming>) -> Response<Full<Bytes>> {
        let refuse = |status, why: &'static str| response(status, "text/plain", why.into());
        match (request.method(), request.uri().path()) {
            _ if !self.is_own(&request) => {
                refuse(StatusCode::FORBIDDEN, "The playground answers only its own page.")
            }
            (&Method::GET, "/") => response(StatusCode::OK, "text/html", self.page.clone()),
            (&Method::POST, "/ask") => {
                let Ok(ask) = Limited::new(request.into_body(), MOST_BYTES).collect().await else {
                    return refuse(
                        StatusCode::PAYLOAD_TOO_LARGE,
                        "This is past the limit of 32 MiB.",
                    );
                };
                let waiting = Waiting(Arc::default());
                let progress = waiting.0.clone();
                let work = move || self.engine.answer(&ask.to_bytes(), &progress);
                match tokio::task::spawn_blocking(work).await {
                    Ok(answer) => response(StatusCode::OK, "application/json", answer.into()),
                    Err(_) => refuse(
                        StatusCode::INTERNAL_SERVER_ERROR,
                        "This is a bug in splitbrain or a model. The terminal says where.",
                    ),
                }
            }
            _ => refuse(StatusCode::NOT_FOUND, "There is only the page."),
        }
    }
}

fn response(status: StatusCode, kind: &str, body: Bytes) -> Response<Full<Bytes>> {
    let response = Response::builder()
        .status(status)
        .header(header::CONTENT_TYPE, format!("{kind}; charset=utf-8"))
        .header(header::CACHE_CONTROL, "no-store")
        .header(header::X_CONTENT_TYPE_OPTIONS, "nosniff")
        .header(header::CONTENT_SECURITY_POLICY, "frame-ancestors 'none'");
    response.body(Full::new(body)).expect("these headers are valid")
}
