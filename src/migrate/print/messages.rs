//! `printf`, `assert` and `__trap` in whole programs. They write to a buffer, which the runtime prints in CUDA's order.

use super::text::{Pieces, code};
use super::{Need, Printer, Refusable};
use crate::migrate::analysis::spaces::complete;
use crate::migrate::builtins::Space;
use crate::migrate::remark::Reason;
use crate::migrate::tree::*;
use crate::source::lexer::string_literal;

/// CUDA's codes.
const FAILED_ASSERTION: u32 = 710;
const LAUNCH_FAILURE: u32 = 719;

impl Printer<'_> {
    pub(super) fn print_message(&mut self, node: &Node, arguments: &[Node]) -> Refusable<Pieces> {
        if arguments.len() > 33 {
            return Err(Reason::Format.at(node.span.start, "CUDA's printf takes at most 32 arguments"));
        }
        let (messages, format) = (self.need(Need::Messages), arguments[0].unconverted());
        let conversions = format.is_text().then(|| conversions(&self.source.quote(format.span.clone())));
        let mut values = Vec::new();
        for (number, argument) in arguments.iter().enumerate() {
            let is_text = match (number.checked_sub(1), &conversions) {
                (Some(index), Some(conversions)) => conversions.get(index) == Some(&'s'),
                _ => argument.ty.pointee().and_then(Type::scalar).is_some_and(|scalar| scalar.bytes() == 1),
            };
            values.push(if is_text && argument.ty.pointee().is_some() {
                let function = match complete(self.spaces.value(argument), 1)[0] {
                    Space::Constant => "cuda_constant_text",
                    Space::Global => "cuda_global_text",
                    Space::Local => "cuda_local_text",
                    Space::Private => "cuda_private_text",
                };
                self.support.insert(function.into());
                code![format!("{function}({messages}, "), self.expression(argument)?, ")"]
            } else if argument.ty.scalar().is_some_and(|scalar| scalar.is_float()) {
                code!["as_ulong((double)", self.operand(argument)?, ")"]
            } else {
                code!["(ulong)", self.operand(argument)?]
            });
        }
        self.support.insert("cuda_print".into());
        let head = format!("cuda_print({messages}, {}, (cuda_printed){{{{", values.len());
        Ok(code![
            Pieces::swap(node.span.start..arguments[0].span.start, head),
            Pieces::join(values, ", "),
            Pieces::swap(node.span.end - 1..node.span.end, "}})")
        ])
    }

    pub(super) fn failure_message(&mut self, node: &Node, arguments: &[Node]) -> Refusable<Pieces> {
        self.support.insert("cuda_require".into());
        let place = self.source.device.place(&self.source.device.words[self.site]);
        let place = format!("{}:{}", place.file.file_name().unwrap_or_default().display(), place.line);
        let (holds, error, message) = match arguments.first() {
            Some(condition) => {
                let message = format!("Assertion `{}` failed.", self.source.quote(condition.span.clone()));
                (self.condition(condition)?, FAILED_ASSERTION, message)
            }
            None => (code!["false"], LAUNCH_FAILURE, "The kernel trapped.".into()),
        };
        let head = format!("cuda_require({}, ", self.need(Need::Messages));
        let first = arguments.first().map_or(node.span.end - 1, |first| first.span.start);
        let tail = format!(", {error}, {}, {})", string_literal(&place), string_literal(&message));
        Ok(code![
            Pieces::swap(node.span.start..first, head),
            holds,
            Pieces::swap(node.span.end - 1..node.span.end, tail)
        ])
    }
}

/// The letter of the conversion that takes each argument, or `*` for a width.
fn conversions(format: &str) -> Vec<char> {
    let (mut found, mut is_open) = (Vec::new(), false);
    for next in format.chars() {
        match next {
            '%' => is_open = !is_open,
            '*' if is_open => found.push(next),
            _ if is_open && next.is_ascii_alphabetic() && !"hlzjtL".contains(next) => {
                found.push(next);
                is_open = false;
            }
            _ => {}
        }
    }
    found
}
