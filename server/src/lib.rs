//! HTTP routes.

mod answer;
mod clickhouse;
mod failure;
mod monitoring;
mod origin;
mod rollups;
mod sources;

use std::io;

use axum::extract::DefaultBodyLimit;
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use axum::{Router, middleware};
pub use monitoring::Metrics;
use rollhouse_query::Engine;
use tokio::net::TcpListener;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

const MAX_REQUEST_BYTES: usize = 512 << 20;

/// All that the routes need.
#[derive(Clone)]
pub struct Server {
    pub engine: Engine,
    pub metrics: Metrics,
    /// Statements run on a runtime of their own, so that a heavy one holds up neither commits nor `/health`.
    pub statements: Handle,
    pub stop: CancellationToken,
}

impl Server {
    /// Serves until `stop` is cancelled and the requests in hand are answered.
    pub async fn serve(self, listener: TcpListener) -> io::Result<()> {
        let (stop, is_loopback) = (self.stop.clone(), listener.local_addr()?.ip().is_loopback());
        let routes = Router::new()
            .route("/", get(clickhouse::statement).post(clickhouse::statement))
            .route("/ping", get(clickhouse::ping))
            .route("/v1/rollups", get(rollups::list))
            .route("/v1/rollups/{name}", get(rollups::query))
            .route("/v1/sources", get(sources::list))
            .route("/v1/sources/{name}/pause", post(sources::pause))
            .route("/v1/sources/{name}/resume", post(sources::resume))
            .route("/v1/sources/{name}/seek", post(sources::seek))
            .route("/v1/sources/{name}/replay", post(sources::replay))
            .route("/health", get(monitoring::health))
            .route("/ready", get(monitoring::ready))
            .route("/metrics", get(monitoring::metrics))
            .layer(DefaultBodyLimit::max(MAX_REQUEST_BYTES))
            .layer(middleware::from_fn_with_state(is_loopback, origin::refuse_foreign_pages))
            .with_state(self);
        let listener = listener.tap_io(|connection| {
            if let Err(error) = connection.set_nodelay(true) {
                tracing::debug!(%error, "cannot turn off Nagle's algorithm");
            }
        });
        axum::serve(listener, routes).with_graceful_shutdown(stop.cancelled_owned()).await
    }
}
