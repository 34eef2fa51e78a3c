//! Finds the calls that were left without their exit hook.
//!
//! `longjmp` skips that hook, and so does an exception in code from Clang. So each open call keeps the address at which
//! its frame ends. The stack grows down: a call has been left if the frame of a new one ends there or above.
//!
//! A call that was inlined has no frame, and lasts at most as long as the one around it.

use omnitrace_recorder::function_table::{Entering, Function};
use omnitrace_recorder::os::{self, call_frame};

/// Where a new call stands on the stack.
pub struct Standing {
    /// Where its frame ends, if it has one.
    pub frame_end: Option<usize>,
    /// The innermost calls have been left, as far as their frames end here or below.
    pub left_up_to: usize,
}

/// `innermost_end` is that of the frame of the innermost open call.
pub fn standing<N>(function: &mut Function<N>, entering: Entering, innermost_end: usize) -> Standing {
    let Entering { place, stack_pointer, .. } = entering;
    let mut bytes = function.frame_bytes_at(place).unwrap_or_else(|| {
        (function.first_place, function.frame_bytes) = (place, measure(entering));
        function.frame_bytes as usize
    });
    let has_left = |bytes| innermost_end <= stack_pointer + bytes;
    let is_one_stack = has_left(bytes)
        && os::uncancellable(|| call_frame::are_on_main_stack([innermost_end - 1, stack_pointer]));
    // A frame that aligns itself varies in size. Too small a size can only miss a call that was left.
    if is_one_stack && bytes > 0 {
        function.frame_bytes = function.frame_bytes.min(measure(entering));
        bytes = function.frame_bytes as usize;
    }
    let end = stack_pointer + bytes;
    Standing { frame_end: (bytes > 0).then_some(end), left_up_to: if is_one_stack { end } else { 0 } }
}

/// The size of the function's own frame; 0 if it was inlined or has no unwind table.
fn measure(entering: Entering) -> u32 {
    let frame = os::with_room(|| call_frame::returning_to(entering.place));
    let own = frame.filter(|frame| frame.function == entering.function);
    own.and_then(|frame| frame.end.checked_sub(entering.stack_pointer)?.try_into().ok()).unwrap_or(0)
}
