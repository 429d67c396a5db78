//! What a capture has to say of the things that it left out, or did not take as they were.

use std::collections::BTreeMap;

use crate::base::element::ElementType;
use crate::capture::trace::Trace;
use crate::capture::types::UNNAMED;

#[derive(Default)]
pub(in crate::capture) struct Remarks {
    /// Names, by what is to be said of them.
    names: BTreeMap<String, Vec<String>>,
    uncaptured: BTreeMap<String, String>,
}

impl Remarks {
    pub fn add(&mut self, what: impl Into<String>, name: &str) {
        let names = self.names.entry(what.into()).or_default();
        if !names.iter().any(|known| known == name) {
            names.push(name.to_owned());
        }
    }

    pub fn left_out(&mut self, kernel: &str, why: &str) {
        self.add(
            format!("not captured, since {why}; what it writes is recorded data"),
            &format!("`{kernel}`"),
        );
    }

    /// The same, for a kernel that the user wants, which so keeps the case from passing.
    pub fn lost(&mut self, kernel: &str, why: &str) {
        if !self.uncaptured.contains_key(kernel) {
            self.left_out(kernel, why);
            self.uncaptured.insert(kernel.into(), why.into());
        }
    }

    pub fn add_to(mut self, trace: &mut Trace) {
        let is_vague = |element: &ElementType| match element {
            ElementType::Pointer { to, .. } => to.as_deref().is_none_or(has_unnamed_bytes),
            other => other.bytes() > 1 && has_unnamed_bytes(other),
        };
        for kernel in &trace.kernels {
            for (name, _) in kernel.parameters.iter().filter(|(_, element)| is_vague(element)) {
                let what = "taken in part as plain bytes, which are compared exactly, since no type is declared for them";
                self.add(what, &format!("`{name}` of `{}`", kernel.name));
            }
        }
        trace.notes.extend(self.names.iter().map(|(what, names)| format!("{}: {what}", names.join(", "))));
        trace.uncaptured.extend(self.uncaptured);
    }
}

fn has_unnamed_bytes(element: &ElementType) -> bool {
    element.fields().iter().any(|field| field.name.starts_with(UNNAMED) || has_unnamed_bytes(&field.element))
}
