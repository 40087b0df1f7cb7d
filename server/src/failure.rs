//! Errors as HTTP responses.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use rollhouse_query::Error;
use rollhouse_sql::ErrorKind;
use rollhouse_storage::Error as StorageError;

/// The status, and the number and name by which ClickHouse's clients know the error.
fn classify(error: &Error) -> (StatusCode, u16, &'static str) {
    match error {
        Error::Statement(error) => match error.kind {
            ErrorKind::Syntax => (StatusCode::BAD_REQUEST, 62, "SYNTAX_ERROR"),
            ErrorKind::UnknownDatabase => (StatusCode::NOT_FOUND, 81, "UNKNOWN_DATABASE"),
            ErrorKind::UnknownTable => (StatusCode::NOT_FOUND, 60, "UNKNOWN_TABLE"),
            ErrorKind::UnknownColumn => (StatusCode::BAD_REQUEST, 47, "UNKNOWN_IDENTIFIER"),
            ErrorKind::UnknownFunction => (StatusCode::BAD_REQUEST, 46, "UNKNOWN_FUNCTION"),
            ErrorKind::UnknownSetting => (StatusCode::BAD_REQUEST, 115, "UNKNOWN_SETTING"),
            ErrorKind::AlreadyExists => (StatusCode::CONFLICT, 57, "TABLE_ALREADY_EXISTS"),
            ErrorKind::Type => (StatusCode::BAD_REQUEST, 43, "ILLEGAL_TYPE_OF_ARGUMENT"),
            ErrorKind::Invalid => (StatusCode::BAD_REQUEST, 36, "BAD_ARGUMENTS"),
            ErrorKind::Unsupported => (StatusCode::NOT_IMPLEMENTED, 48, "NOT_IMPLEMENTED"),
            ErrorKind::BadValue => (StatusCode::BAD_REQUEST, 117, "INCORRECT_DATA"),
        },
        Error::ReadOnly => (StatusCode::METHOD_NOT_ALLOWED, 164, "READONLY"),
        Error::Storage(StorageError::Corrupt { .. }) => (StatusCode::INTERNAL_SERVER_ERROR, 246, "CORRUPTED_DATA"),
        Error::Storage(_) => (StatusCode::SERVICE_UNAVAILABLE, 236, "ABORTED"),
        Error::Config(_) | Error::Execution(_) => (StatusCode::INTERNAL_SERVER_ERROR, 1002, "UNKNOWN_EXCEPTION"),
    }
}

pub(crate) fn exception_text(error: &Error) -> String {
    let (_, code, name) = classify(error);
    format!("Code: {code}. DB::Exception: {error} ({name})\n")
}

pub(crate) fn as_exception(error: Error) -> Response {
    let (status, code, _) = classify(&error);
    (status, [("x-clickhouse-exception-code", code.to_string())], exception_text(&error)).into_response()
}

pub(crate) fn as_json(error: Error) -> Response {
    (classify(&error).0, Json(serde_json::json!({ "error": error.to_string() }))).into_response()
}
