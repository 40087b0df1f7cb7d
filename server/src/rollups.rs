//! `/v1/rollups`.

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::response::{IntoResponse, Response};
use rollhouse_query::RollupRequest;

use crate::{Server, failure};

pub(crate) async fn list(State(server): State<Server>) -> Response {
    let engine = server.engine.clone();
    match server.offload(async move { engine.rollups().await }).await {
        Ok(rollups) => Json(serde_json::json!({ "data": rollups })).into_response(),
        Err(error) => failure::as_json(error),
    }
}

pub(crate) async fn query(
    State(server): State<Server>,
    Path(name): Path<String>,
    Query(parameters): Query<Vec<(String, String)>>,
) -> Response {
    let engine = server.engine.clone();
    let work = async move { engine.query_rollup(&name, &RollupRequest::from_parameters(parameters)?).await };
    server.respond(work).await.unwrap_or_else(failure::as_json)
}
