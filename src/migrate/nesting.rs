//! Refuses code that nests so deeply that libclang's parser, which recurses, would overflow its stack.

use crate::source::frontend::Place;
use crate::source::frontend::tokens::DeviceTokens;

/// A level of libclang's recursion takes about 5 KB, so this fits in [`super::STACK_BYTES`].
const MOST_OPEN_TOKENS: usize = 20_000;
pub(super) const TOO_DEEP: &str = "this statement is too long or too deeply nested to migrate; split it";

/// Has libclang parse on the caller's stack, and not on a thread of its own with 8 MiB.
///
/// # Safety
/// No other thread may be running.
pub(crate) unsafe fn lend_stack_to_libclang() {
    // SAFETY: the caller has the only thread.
    unsafe { std::env::set_var("LIBCLANG_NOTHREADS", "1") };
}

/// Where the limit is passed. Any token of an unfinished statement may have opened a level, so they are all counted.
pub(super) fn excess(device: &DeviceTokens) -> Option<Place> {
    // The count at each open bracket, and the length of the current run of prefix operators.
    let (mut starts, mut open, mut run) = (Vec::new(), 0, 0);
    for (number, word) in device.words.iter().enumerate() {
        let goes_on = device.words.get(number + 1).is_some_and(|next| &*next.text == "else");
        run = if ["*", "&", "+", "-", "!", "~"].contains(&&*word.text) { run + 1 } else { 0 };
        // A type of n pointers takes n² time.
        open += run.max(1);
        match &*word.text {
            "(" | "[" | "{" => starts.push(open),
            ")" | "]" | "}" => open = starts.pop().unwrap_or(0) + 1,
            _ => {}
        }
        if [";", ",", "}"].contains(&&*word.text) && !goes_on {
            open = starts.last().copied().unwrap_or(0);
        }
        if open > MOST_OPEN_TOKENS {
            return Some(device.place(word));
        }
    }
    None
}
