//! A buffered file whose writes happen on a second thread, so that encoding and writing overlap.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};

/// Small enough that a buffer is still in the shared cache when it is written.
const BUFFER_BYTES: usize = 256 << 10;
const BUFFERS: usize = 8;
/// The size of [`Spool::window`].
pub(crate) const WINDOW: usize = 64;

/// Where the bytes go.
pub type Sink = Box<dyn Write + Send>;

fn write_to(file: &Mutex<Sink>, bytes: &[u8]) -> io::Result<()> {
    file.lock().unwrap_or_else(PoisonError::into_inner).write_all(bytes)
}

pub(crate) struct Spool {
    buffer: Vec<u8>,
    used: usize,
    /// The bytes of earlier buffers.
    before: u64,
    file: Arc<Mutex<Sink>>,
    /// Whether it may start its second thread.
    pub may_overlap: bool,
    /// Started by the first full buffer, so a small file needs no thread.
    writer: Option<Writer>,
    outcome: io::Result<()>,
}

struct Writer {
    full: Sender<(Vec<u8>, usize)>,
    empty: Receiver<Vec<u8>>,
    thread: JoinHandle<io::Result<()>>,
    /// A new thread cannot start while ours holds the dynamic loader's lock, as it does in a library's
    /// destructor. So nothing waits for the thread until it has been seen to run.
    running: Arc<AtomicBool>,
}

impl Writer {
    fn start(file: Arc<Mutex<Sink>>) -> io::Result<Self> {
        let (full, work) = mpsc::channel::<(Vec<u8>, usize)>();
        let (done, empty) = mpsc::channel();
        for _ in 1..BUFFERS {
            done.send(vec![0; BUFFER_BYTES]).ok();
        }
        let running = Arc::new(AtomicBool::new(false));
        let signal = running.clone();
        let thread = thread::Builder::new().name("omnitrace-write".into()).spawn(move || {
            signal.store(true, Relaxed);
            work.into_iter().try_for_each(|(buffer, used)| {
                write_to(&file, &buffer[..used])?;
                done.send(buffer).ok();
                Ok(())
            })
        })?;
        Ok(Self { full, empty, thread, running })
    }

    fn runs(&self) -> bool {
        self.running.load(Relaxed)
    }
}

impl Spool {
    pub fn new(file: Sink) -> Self {
        Self {
            buffer: vec![0; BUFFER_BYTES],
            used: 0,
            before: 0,
            file: Arc::new(file.into()),
            may_overlap: true,
            writer: None,
            outcome: Ok(()),
        }
    }

    /// Whether a write of the calling thread has failed.
    pub fn has_failed(&self) -> bool {
        self.outcome.is_err()
    }

    pub fn bytes(&self) -> u64 {
        self.before + self.used as u64
    }

    /// Lets `fill` write up to [`WINDOW`] bytes in place. It returns how many it wrote.
    #[inline(always)]
    pub fn window(&mut self, fill: impl FnOnce(&mut [u8; WINDOW]) -> usize) {
        loop {
            match self.buffer[self.used..].first_chunk_mut() {
                Some(window) => return self.used += fill(window),
                None => self.hand_over(),
            }
        }
    }

    pub fn put(&mut self, mut bytes: &[u8]) {
        loop {
            let (now, later) = bytes.split_at(bytes.len().min(BUFFER_BYTES - self.used));
            self.buffer[self.used..][..now.len()].copy_from_slice(now);
            self.used += now.len();
            if later.is_empty() {
                return;
            }
            self.hand_over();
            bytes = later;
        }
    }

    #[cold]
    fn hand_over(&mut self) {
        if self.writer.is_none() && self.may_overlap {
            self.writer = Writer::start(self.file.clone()).ok();
        }
        self.write();
    }

    /// Empties the buffer. After an error the bytes are dropped, and [`Self::finish`] reports it.
    fn write(&mut self) {
        let used = std::mem::take(&mut self.used);
        self.before += used as u64;
        if let Some(writer) = self.writer.as_ref().filter(|writer| writer.runs()) {
            if let Ok(empty) = writer.empty.recv() {
                writer.full.send((std::mem::replace(&mut self.buffer, empty), used)).ok();
            }
        } else if self.outcome.is_ok() {
            self.outcome = write_to(&self.file, &self.buffer[..used]);
        }
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.write();
        if let Some(Writer { full, thread, .. }) = self.writer.filter(Writer::runs) {
            drop(full);
            thread.join().map_err(|_| io::Error::other("the writing thread failed"))??;
        }
        self.outcome
    }
}
