//! Shares a scan's work evenly among streams, without reading anything.

use std::sync::Arc;

use super::layout::Layout;
use super::selection::Selection;

/// Less decoding than this is not worth another stream.
const STREAM_BYTES: usize = 2 << 20;

/// One selection, or several that must be folded together.
#[derive(Clone)]
pub(super) struct Piece {
    pub selections: Vec<Selection>,
    pub layout: Arc<Layout>,
    /// About how much there is to decode.
    pub bytes: usize,
}

impl Piece {
    pub fn new(selections: Vec<Selection>, layout: Arc<Layout>) -> Self {
        let bytes = selections.iter().map(|selection| selection.bytes(&layout.columns)).sum();
        Self { selections, layout, bytes }
    }
}

/// Keeps the order. The pieces are laid end to end, and one that needs no merge is cut where a stream ends.
pub(super) fn split(pieces: Vec<Piece>, max_streams: usize) -> Vec<Vec<Piece>> {
    let total: usize = pieces.iter().map(|piece| piece.bytes).sum();
    let count = (total / STREAM_BYTES).min(max_streams);
    if count <= 1 {
        return vec![pieces];
    }
    let stream_bytes = total / count + 1;
    let mut streams: Vec<Vec<Piece>> = (0..count).map(|_| Vec::new()).collect();
    let mut start = 0;
    for piece in pieces {
        let (whole, end) = (piece.bytes, start + piece.bytes);
        match piece.selections.as_slice() {
            [selection] if whole > 0 && !piece.layout.merges => {
                let mut from = start;
                while from < end {
                    let number = from / stream_bytes;
                    let to = end.min((number + 1) * stream_bytes);
                    let selections = vec![selection.share(from - start..to - start, whole)];
                    streams[number].push(Piece { selections, layout: piece.layout.clone(), bytes: to - from });
                    from = to;
                }
            }
            _ => streams[start.midpoint(end) / stream_bytes].push(piece),
        }
        start = end;
    }
    streams.retain(|pieces| !pieces.is_empty());
    streams
}
