//! Keeps web pages from using the server through their visitor's browser, which can reach loopback.

use std::net::IpAddr;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

pub(crate) async fn refuse_foreign_pages(State(is_loopback): State<bool>, request: Request, next: Next) -> Response {
    match refusal(request.headers(), is_loopback) {
        Some(reason) => (StatusCode::FORBIDDEN, reason).into_response(),
        None => next.run(request).await,
    }
}

fn refusal(headers: &HeaderMap, is_loopback: bool) -> Option<&'static str> {
    let text = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let host = text(header::HOST);
    if text(header::ORIGIN).is_some_and(|origin| origin.split_once("://").map(|(_, site)| site) != host) {
        return Some("requests from other sites' web pages are refused\n");
    }
    // A page can point its own name at 127.0.0.1.
    (is_loopback && host.is_some_and(|host| !names_loopback(host)))
        .then_some("this server listens on loopback, and answers only to a Host of localhost or a loopback address\n")
}

fn names_loopback(host: &str) -> bool {
    host.parse::<Authority>().is_ok_and(|authority| {
        let name = authority.host().trim_matches(['[', ']']);
        name.eq_ignore_ascii_case("localhost") || name.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
    })
}
