//! Judges observations while their run goes on, so that a run which has already diverged can be stopped.

use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use super::expected::Comparison;
use crate::case::golden::Reference;
use crate::case::{Case, Expect, Port};
use crate::device::backend::{Device, Math};
use crate::job::spooled_path;

pub(crate) struct EarlyJudge {
    case: Rc<Case>,
    expect: Expect,
    device: Device,
    math: Math,
    reference: Arc<Reference>,
    judged: usize,
}

impl EarlyJudge {
    pub fn new(case: Rc<Case>, port: &Port, device: Device, math: Math, reference: Arc<Reference>) -> Self {
        let expect = if device.ieee_shortfall().is_none() { port.expect } else { Expect::Equivalent };
        Self { case, expect, device, math, reference, judged: 0 }
    }

    /// Why `check` will call the run diverged, if what is in `spool` so far settles that.
    pub fn divergence(&mut self, spool: &Path) -> Option<String> {
        let (case, reference, math, expect) = (&*self.case, &*self.reference, self.math, self.expect);
        for recorded in &reference.record.runs[&math].observations[self.judged..] {
            if !spooled_path(spool, &recorded.observation).exists() {
                break;
            }
            let comparison = Comparison { case, reference, math, expect, device: Some(&self.device) };
            // A file that is still being written cannot be read, and is tried again next time.
            if let Some(reason) = comparison.rules_out(recorded, spool).ok()? {
                return Some(reason);
            }
            self.judged += 1;
        }
        None
    }
}
