//! The Perfetto SDK through its Rust binding, with an in-process buffer that holds the whole run.

use std::fs::File;
use std::io::Write;

use overhead::{Job, report};
use perfetto_sdk::heap_buffer::HeapBuffer;
use perfetto_sdk::pb_msg::{PbMsg, PbMsgWriter};
use perfetto_sdk::producer::{Backends, Producer, ProducerInitArgsBuilder};
use perfetto_sdk::protos::config::data_source_config::DataSourceConfig;
use perfetto_sdk::protos::config::trace_config::{
    TraceConfig, TraceConfigBufferConfig, TraceConfigDataSource,
};
use perfetto_sdk::protos::config::track_event::track_event_config::TrackEventConfig;
use perfetto_sdk::scoped_track_event;
use perfetto_sdk::tracing_session::TracingSession;
use perfetto_sdk::track_event::TrackEvent;

perfetto_sdk::track_event_categories! {
    pub mod perfetto_te_ns {
        ("user", "The benchmark's regions", []),
    }
}

/// The SDK drops events while its shared buffer is full, so it gets the largest that it takes.
const SHARED_KIB: u32 = 32 << 10;
/// More than it writes for a region.
const REGION_BYTES: u64 = 128;

fn config(buffer_kib: u32) -> Vec<u8> {
    let writer = PbMsgWriter::new();
    let heap = HeapBuffer::new(writer.stream_writer());
    let mut message = PbMsg::new(&writer).unwrap();
    TraceConfig { msg: &mut message }
        .set_buffers(|buffer: &mut TraceConfigBufferConfig| _ = buffer.set_size_kb(buffer_kib))
        .set_data_sources(|source: &mut TraceConfigDataSource| {
            source.set_config(|config: &mut DataSourceConfig| {
                config.set_name("track_event").set_track_event_config(|events: &mut TrackEventConfig| {
                    _ = events.set_enabled_categories("user")
                });
            });
        });
    message.finalize();
    let mut bytes = vec![0; writer.stream_writer().get_written_size()];
    heap.copy_into(&mut bytes);
    bytes
}

fn main() {
    let job = Job::from_arguments();
    Producer::init(
        ProducerInitArgsBuilder::new().backends(Backends::IN_PROCESS).shmem_size_hint_kb(SHARED_KIB).build(),
    );
    TrackEvent::init();
    perfetto_te_ns::register().unwrap();
    let mut session = TracingSession::in_process().unwrap();
    session.setup(&config((job.total() * REGION_BYTES / 1024) as u32));
    session.start_blocking();
    let ns = job.time(|| {
        scoped_track_event!("user", "outer_region_20bytes");
        scoped_track_event!("user", "inner_region_20bytes");
    });
    session.stop_blocking();
    let file = File::create(job.folder.join("perfetto-trace.proto")).unwrap();
    session.read_trace_blocking(move |bytes, _| (&file).write_all(bytes).unwrap());
    report(ns);
}
