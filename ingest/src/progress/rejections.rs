//! Whether a source mostly yields dead letters, which usually means that its definition no longer fits its topic.

/// About this many of the latest messages count.
const WINDOW_MESSAGES: u64 = 1000;
/// A few bad messages on a quiet topic prove nothing.
const LEAST_REJECTED: u64 = 20;

#[derive(Default)]
pub struct Rejections {
    messages: u64,
    rejected: u64,
}

impl Rejections {
    pub fn observe(&mut self, messages: u64, rejected: u64) {
        let kept = self.messages.min(WINDOW_MESSAGES.saturating_sub(messages));
        // Rounded down, so that good messages which come one at a time clear it too.
        self.rejected = (self.rejected * kept).checked_div(self.messages).unwrap_or(0) + rejected;
        self.messages = kept + messages;
    }

    pub fn mended(&mut self, messages: u64) {
        self.rejected = self.rejected.saturating_sub(messages);
    }

    pub fn problem(&self) -> Option<String> {
        let Self { messages, rejected } = *self;
        (rejected >= LEAST_REJECTED && 2 * rejected > messages).then(|| {
            format!(
                "{rejected} of the last {messages} messages became dead letters; system.dead_letters has the reasons"
            )
        })
    }
}
