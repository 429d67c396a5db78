//! A report as JUnit XML. It has a failure or an error just when the exit code is not 0.

use std::collections::HashMap;
use std::time::Duration;

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::items::{ReportItem, State};
use super::outcome::ReportOutcome;
use crate::base::text::words::grouped;

pub(super) fn render(outcome: &ReportOutcome) -> String {
    let mut report = quick_junit::Report::new("portproof");
    for (name, items) in grouped(&outcome.items, |item| &item.suite) {
        let mut suite = TestSuite::new(name);
        let mut seen = HashMap::new();
        for item in items {
            // Some readers keep only one test of a name, which could be the one that passed.
            let name = match *seen.entry(&item.name).and_modify(|count| *count += 1).or_insert(1) {
                1 => item.name.clone(),
                count => format!("{} ({count})", item.name),
            };
            suite.add_test_case(test(name, item));
        }
        report.add_test_suite(suite);
    }
    let xml = report.to_string().expect("it is written to memory");
    // The two characters that XML forbids and the writer lets through.
    xml.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

fn test(name: String, item: &ReportItem) -> TestCase {
    let mut status = match item.state {
        State::Passed => TestCaseStatus::success(),
        State::Reserved => TestCaseStatus::skipped(),
        State::NoVerdict => TestCaseStatus::non_success(NonSuccessKind::Error),
        State::Wrong => TestCaseStatus::non_success(NonSuccessKind::Failure),
    };
    status
        .set_message(item.detail.lines().take(2).collect::<Vec<_>>().join(": "))
        .set_description(&item.detail);
    let mut test = TestCase::new(name, status);
    test.set_classname(&item.suite);
    test.time = item.seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    if item.state == State::Passed {
        test.set_system_out(&item.detail);
    }
    test
}
