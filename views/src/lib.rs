//! The write path: a block, and the rows of every view below it.
