//! Where each version of CPython keeps what we read, in bytes from the start of each structure.

/// Of every object.
pub const TYPE: u64 = 8;
/// Of bytes, strings and code: how many items they have.
pub const LENGTH: u64 = 16;
pub const BYTES_DATA: u64 = 32;
pub const STRING_STATE: u64 = 32;
pub const TYPE_NAME: u64 = 24;
pub const NEXT_THREAD: u64 = 8;
/// In 3.11 and 3.12: how far a generator's state lies before its frame. It is 0 while the generator runs.
pub const GENERATOR_STATE: u64 = 5;

/// The owners of a frame.
pub const OWNED_BY_THREAD: u64 = 0;
pub const OWNED_BY_GENERATOR: u64 = 1;
/// This one, and those after it, are the interpreter's own.
pub const OWNED_BY_INTERPRETER: u64 = 3;

/// How the frames of a thread are tied to the calls of the evaluator on its native stack.
#[derive(Clone, Copy, PartialEq)]
pub enum Calls {
    /// Each frame has a call, and each call a `CFrame` on the stack.
    OnePerFrame,
    /// Each call has a `_PyCFrame` on the stack. Its outermost frame has a flag at this offset.
    Flagged(u64),
    /// Each call has a frame of its own on the stack, which runs no code.
    EntryFrames,
}

/// A `_PyCFrame`.
#[derive(Clone, Copy, PartialEq)]
pub struct CFrame {
    /// Where the thread's state points to the innermost.
    pub in_thread: u64,
    pub previous: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Layout {
    pub calls: Calls,
    pub cframe: Option<CFrame>,
    /// In `_PyRuntime` the main interpreter, and in that its first thread. Later versions say that themselves.
    pub threads: Option<[u64; 2]>,
    /// In the thread's state: its `pthread_t`.
    pub thread_id: u64,
    /// In the `_PyCFrame` of 3.11 and 3.12, and otherwise in the thread's state.
    pub innermost_frame: u64,
    /// In the thread's state, where the innermost frame may be stale: the start and the end of the room for new frames.
    pub free_frames: Option<[u64; 2]>,

    pub frame_code: u64,
    pub frame_previous: u64,
    /// An index in 3.10, and later a pointer.
    pub frame_instruction: u64,
    pub frame_owner: u64,

    /// The qualified one, where there is one.
    pub code_name: u64,
    pub code_file: u64,
    pub code_first_line: u64,
    pub code_lines: u64,
    /// The index of the first instruction at which a frame is whole.
    pub code_first_traceable: u64,
    pub code_instructions: u64,

    /// Where the characters start in an ASCII string, and in any other.
    pub string_data: [u64; 2],
}

const PYTHON_3_10: Layout = Layout {
    calls: Calls::OnePerFrame,
    cframe: Some(CFrame { in_thread: 48, previous: 8 }),
    threads: Some([40, 8]),
    thread_id: 176,
    innermost_frame: 24,
    free_frames: None,
    frame_code: 32,
    frame_previous: 24,
    frame_instruction: 96,
    frame_owner: 0,
    code_name: 112,
    code_file: 104,
    code_first_line: 40,
    code_lines: 120,
    code_first_traceable: 0,
    code_instructions: 0,
    string_data: [48, 72],
};

const PYTHON_3_11: Layout = Layout {
    calls: Calls::Flagged(68),
    cframe: Some(CFrame { in_thread: 56, previous: 16 }),
    threads: Some([48, 16]),
    thread_id: 152,
    innermost_frame: 8,
    free_frames: Some([304, 312]),
    frame_previous: 48,
    frame_instruction: 56,
    frame_owner: 69,
    code_name: 128,
    code_file: 112,
    code_first_line: 72,
    code_lines: 136,
    code_first_traceable: 168,
    code_instructions: 184,
    ..PYTHON_3_10
};

const PYTHON_3_12: Layout = Layout {
    calls: Calls::EntryFrames,
    cframe: Some(CFrame { in_thread: 56, previous: 8 }),
    threads: Some([48, 72]),
    thread_id: 136,
    innermost_frame: 0,
    free_frames: Some([240, 248]),
    frame_code: 0,
    frame_previous: 8,
    frame_owner: 70,
    code_first_line: 68,
    code_first_traceable: 176,
    code_instructions: 192,
    string_data: [40, 56],
    ..PYTHON_3_11
};

const PYTHON_3_13: Layout = Layout {
    cframe: None,
    threads: None,
    thread_id: 152,
    innermost_frame: 72,
    free_frames: None,
    code_first_traceable: 184,
    code_instructions: 200,
    ..PYTHON_3_12
};

const PYTHON_3_14: Layout =
    Layout { frame_owner: 74, code_first_traceable: 192, code_instructions: 208, ..PYTHON_3_13 };

/// That of Python 3 with this minor version.
pub fn of(minor: u8) -> Option<&'static Layout> {
    [PYTHON_3_10, PYTHON_3_11, PYTHON_3_12, PYTHON_3_13, PYTHON_3_14].get(usize::from(minor.checked_sub(10)?))
}

/// From 3.13 on, `_PyRuntime` starts with offsets for debuggers. These are the places of those that we need.
pub mod debug_offsets {
    pub const FIRST_INTERPRETER: u64 = 40;
    pub const FIRST_THREAD: u64 = 72;
}
