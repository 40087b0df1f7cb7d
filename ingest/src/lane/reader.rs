//! The thread that polls the consumer and decodes messages into batches.

use std::collections::HashMap;
use std::sync::{Arc, mpsc as blocking};
use std::time::{Duration, Instant};

use rdkafka::error::RDKafkaErrorCode;
use rollhouse_config::Source;
use tokio::sync::mpsc;

use super::{Clients, Restart};
use crate::batch::{Advance, Batch, BatchBuilder};
use crate::flush::FlushTimer;
use crate::kafka::{Consumer, Detached, Event, Partition, Run, cause, is_marker_without_checksum, run_detached};
use crate::ledger::Position;
use crate::start::Start;

/// Everything that concerns the reader wakes it, so this is only a bound.
const LONGEST_POLL: Duration = Duration::from_secs(60);

/// The reader has given a partition up until it is started again. The client would carry on after some failures,
/// leaving out what it could not read.
pub struct Halt {
    pub partition: Partition,
    pub position: Position,
    /// `None` if the leader says that the offset is out of range.
    pub failure: Option<String>,
}

enum Command {
    Start(Vec<Start>),
    /// The writer can take another batch.
    WriterIsFree,
    /// Hand over what is in hand, and end.
    Finish,
    Abandon,
}

/// Dropping this ends the thread, and discards what it has in hand.
pub struct ReaderHandle {
    commands: blocking::Sender<Command>,
    consumer: Arc<Detached<Consumer>>,
}

impl ReaderHandle {
    pub fn start(&self, starts: Vec<Start>) {
        self.send(Command::Start(starts));
    }

    pub fn writer_is_free(&self) {
        self.send(Command::WriterIsFree);
    }

    pub fn finish(&self) {
        self.send(Command::Finish);
    }

    fn send(&self, command: Command) {
        // A reader that has ended reports why through its own result.
        if self.commands.send(command).is_ok() {
            self.consumer.wake();
        }
    }
}

impl Drop for ReaderHandle {
    fn drop(&mut self) {
        self.send(Command::Abandon);
    }
}

struct Cursor {
    partition: Partition,
    position: Position,
    /// The batch in hand moves the position.
    has_moved: bool,
    is_at_end: bool,
    is_halted: bool,
}

pub struct Reader {
    consumer: Arc<Detached<Consumer>>,
    cursors: Vec<Cursor>,
    cursor_indexes: HashMap<Partition, usize>,
    builder: BatchBuilder,
    timer: FlushTimer,
    commands: blocking::Receiver<Command>,
    /// Kept for the time between polls, when no message of an earlier assignment is in hand.
    pending_starts: Vec<Start>,
    writer_is_free: bool,
    is_finishing: bool,
    batches: mpsc::Sender<Batch>,
    halts: mpsc::UnboundedSender<Halt>,
}

impl Reader {
    pub fn spawn(
        source: &Source,
        clients: &Clients,
        builder: BatchBuilder,
        batches: mpsc::Sender<Batch>,
        halts: mpsc::UnboundedSender<Halt>,
    ) -> (ReaderHandle, impl Future<Output = Result<(), Restart>> + use<>) {
        let (command_sender, commands) = blocking::channel();
        let reader = Self {
            consumer: clients.consumer.clone(),
            cursors: Vec::new(),
            cursor_indexes: HashMap::new(),
            builder,
            timer: FlushTimer::new(source.flush_interval, Instant::now()),
            commands,
            pending_starts: Vec::new(),
            writer_is_free: true,
            is_finishing: false,
            batches,
            halts,
        };
        let outcome = run_detached("kafka-read", || reader.run());
        let handle = ReaderHandle { commands: command_sender, consumer: clients.consumer.clone() };
        (handle, async { outcome.await.map_err(Restart::failed)? })
    }

    fn run(mut self) -> Result<(), Restart> {
        let consumer = self.consumer.clone();
        loop {
            while let Ok(command) = self.commands.try_recv() {
                self.obey(command)?;
            }
            self.assign_pending()?;
            if self.is_finishing {
                return self.flush(false);
            }
            // While the writer is busy, a batch that is due goes on growing.
            let due = self.timer.due().filter(|_| self.writer_is_free);
            let timeout = due.map_or(LONGEST_POLL, |due| due.saturating_duration_since(Instant::now()));
            if timeout.is_zero() {
                self.flush(false)?;
                continue;
            }
            for run in consumer.poll(timeout.min(LONGEST_POLL)).runs() {
                self.read(&run)?;
            }
        }
    }

    fn obey(&mut self, command: Command) -> Result<(), Restart> {
        match command {
            Command::Start(starts) => self.pending_starts.extend(starts),
            Command::WriterIsFree => self.writer_is_free = true,
            Command::Finish => self.is_finishing = true,
            Command::Abandon => return Err(Restart::Outdated),
        }
        Ok(())
    }

    fn assign_pending(&mut self) -> Result<(), Restart> {
        if self.pending_starts.is_empty() {
            return Ok(());
        }
        let offsets = self.pending_starts.iter().map(|start| (&start.partition, start.position.offset));
        self.consumer
            .assign(offsets)
            .map_err(|error| Restart::Failed(format!("cannot start reading: {}", cause(&error))))?;
        for Start { partition, position, gap, is_new } in std::mem::take(&mut self.pending_starts) {
            if let Some(gap) = gap {
                self.builder.add_gap(&partition, gap);
            }
            // Storing even an untouched position lets a later run see that retention has passed it.
            if is_new {
                self.timer.filled(Instant::now());
            }
            let index = *self.cursor_indexes.entry(partition.clone()).or_insert(self.cursors.len());
            let cursor = Cursor { partition, position, has_moved: is_new, is_at_end: false, is_halted: false };
            match self.cursors.get_mut(index) {
                Some(halted) => *halted = Cursor { has_moved: is_new || halted.has_moved, ..cursor },
                None => self.cursors.push(cursor),
            }
        }
        Ok(())
    }

    fn read(&mut self, run: &Run<'_>) -> Result<(), Restart> {
        let partition = run.origin().map(|(topic, number)| Partition { topic: topic.into(), number });
        let Some(&index) = partition.and_then(|partition| self.cursor_indexes.get(&partition)) else {
            return run.events().try_for_each(|event| self.read_stray(event));
        };
        for event in run.events() {
            let cursor = &mut self.cursors[index];
            match event {
                _ if cursor.is_halted => break,
                Event::Message(message) if message.offset < cursor.position.offset => {}
                Event::Message(message) => {
                    (cursor.position.offset, cursor.has_moved, cursor.is_at_end) = (message.offset + 1, true, false);
                    if self.builder.add(&cursor.partition, message) {
                        self.flush(true)?;
                    }
                }
                Event::End(offset) => {
                    cursor.has_moved |= offset > cursor.position.offset;
                    cursor.position.offset = cursor.position.offset.max(offset);
                    cursor.is_at_end = true;
                }
                Event::Failure(_, failure) if is_marker_without_checksum(&failure) => {
                    return Err(Restart::SkipChecksums);
                }
                Event::Failure(code, failure) => self.halt(index, code, failure)?,
            }
        }
        let cursor = &mut self.cursors[index];
        if cursor.has_moved {
            self.timer.filled(Instant::now());
        }
        // The end itself is announced only after a fetch has waited in vain.
        cursor.is_at_end |= self.consumer.fetched_log_end(&cursor.partition) == Some(cursor.position.offset);
        if cursor.is_at_end && self.cursors.iter().all(|cursor| cursor.is_at_end) {
            self.timer.caught_up(Instant::now());
        }
        Ok(())
    }

    /// An event that belongs to none of the lane's partitions.
    fn read_stray(&self, event: Event<'_>) -> Result<(), Restart> {
        match event {
            Event::Failure(RDKafkaErrorCode::Fatal, failure) => Err(Restart::Failed(failure)),
            Event::Failure(_, failure) => {
                self.consumer.log().record("CONSUME", &failure);
                Ok(())
            }
            Event::Message(_) | Event::End(_) => Err(Restart::failed("received a partition that was not asked for")),
        }
    }

    fn halt(&mut self, index: usize, code: RDKafkaErrorCode, failure: String) -> Result<(), Restart> {
        let cursor = &mut self.cursors[index];
        cursor.is_halted = true;
        self.consumer.unassign(&cursor.partition).map_err(|_| Restart::Failed(failure.clone()))?;
        let failure = (code != RDKafkaErrorCode::AutoOffsetReset).then_some(failure);
        let halt = Halt { partition: cursor.partition.clone(), position: cursor.position, failure };
        self.halts.send(halt).map_err(|_| Restart::Outdated)
    }

    /// Waits for the writer, which is the lane's back-pressure.
    fn flush(&mut self, batch_is_full: bool) -> Result<(), Restart> {
        let advances = self.take_advances();
        if !advances.is_empty() {
            while !self.writer_is_free {
                let command = self.commands.recv().unwrap_or(Command::Abandon);
                self.obey(command)?;
            }
            self.writer_is_free = false;
            self.batches.blocking_send(self.builder.finish(advances)).map_err(|_| Restart::Outdated)?;
        }
        self.timer.flushed(Instant::now(), batch_is_full);
        Ok(())
    }

    fn take_advances(&mut self) -> Vec<Advance> {
        let moved = self.cursors.iter_mut().filter(|cursor| cursor.has_moved);
        let advances = moved.map(|cursor| {
            cursor.has_moved = false;
            // A fetch gives the end with open transactions included, which are not lag.
            let fetched_end = self.consumer.fetched_log_end(&cursor.partition);
            let log_end = if cursor.is_at_end { Some(cursor.position.offset) } else { fetched_end };
            Advance { partition: cursor.partition.clone(), to: cursor.position, log_end }
        });
        advances.collect()
    }
}
