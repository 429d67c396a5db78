//! The edits that turn the host's directives into calls. All else in the file stays C, as its author wrote it.

use std::ops::Range;

use super::launchers::inputs;
use super::names::Names;
use super::{braced, call, comment, indented, sections};
use crate::migrate::directives::directive::{Awaited, Directive, DirectiveKind, Queue};
use crate::migrate::directives::plan::constructs::{Constructs, Enclosure};
use crate::migrate::directives::plan::region::Region;
use crate::migrate::directives::text::Problem;
use crate::migrate::directives::text::{Refusable, Text};
use crate::migrate::directives::tree::Program;
use crate::source::lexer::string_literal;

pub(crate) struct Edit {
    /// A directive, a directive and its statement, or the empty place after a statement.
    pub span: Range<usize>,
    /// Whole lines.
    pub text: String,
}

/// In the order of the text. `launchers` has the name of each region's.
pub(crate) fn edits(
    constructs: &Constructs,
    launchers: &[String],
    program: &Program,
) -> Result<Vec<Edit>, Vec<Problem>> {
    let mut all = Vec::new();
    for directive in &constructs.standalone {
        all.push(standalone(directive, program).map(|text| Edit { span: directive.span.clone(), text }));
    }
    // Of two that end together, the inner ends first.
    for Enclosure { directive, end, waits, .. } in constructs.enclosures.iter().rev() {
        let (mut begin, mut last) = (Ok(performed(directive, "")), String::new());
        if directive.kind == DirectiveKind::Data {
            begin = sections::of_clauses(directive, program).map(|sections| {
                performed(directive, &with_sections("data_begin", directive, &sections, program))
            });
            last += "portproof_data_end();\n";
        }
        last.extend(waits.then(|| format!("portproof_wait({});\n", place(directive, program))));
        all.push(begin.map(|text| Edit { span: directive.span.clone(), text: format!("{{\n{text}") }));
        all.push(Ok(Edit { span: *end..*end, text: last + "}\n" }));
    }
    let names = Names::new(program);
    for (region, launcher) in constructs.regions.iter().zip(launchers) {
        all.push(
            compute(region, launcher, &names)
                .map(|text| Edit { span: region.directive.span.start..region.body.span.end, text }),
        );
    }
    let problems: Vec<Problem> = all.iter().filter_map(|edit| edit.as_ref().err().cloned()).collect();
    let mut all: Vec<Edit> = all.into_iter().flatten().collect();
    all.sort_by_key(|edit| (edit.span.start, edit.span.end));
    if problems.is_empty() { Ok(all) } else { Err(problems) }
}

/// The preprocessed file with its edits. Line markers keep the compiler's messages on the author's lines.
pub(crate) fn apply(edits: &[Edit], text: &Text) -> String {
    let marker =
        |at: usize| format!("\n# {} {}\n", text.line(at).number, string_literal(&text.line(at).file));
    let (mut edited, mut done) = (String::new(), 0);
    for Edit { span, text: new } in edits {
        edited += &text.host[done..span.start];
        edited += &(new.replace('\n', " ") + marker(span.end).as_str());
        done = span.end;
    }
    edited + &text.host[done..]
}

/// The directive as a comment, its expressions that only have to be evaluated, and its `work` on its queue.
fn performed(directive: &Directive, work: &str) -> String {
    let clauses = &directive.clauses;
    let mut text = comment(&directive.title) + "\n";
    text.extend(clauses.expressions.iter().map(|expression| format!("(void)({expression});\n")));
    match &clauses.queue {
        Some(Queue::Default) => text += "portproof_use_queue(PORTPROOF_DEFAULT_QUEUE);\n",
        Some(Queue::Numbered(number)) => text += &format!("portproof_use_queue((int)({number}));\n"),
        None => {}
    }
    text.extend(clauses.awaited.iter().map(|awaited| match awaited {
        Awaited::All => "portproof_await_queues();\n".into(),
        Awaited::Queue(number) => format!("portproof_await_queue((int)({number}));\n"),
    }));
    text += work;
    if clauses.queue.is_some() {
        text += "portproof_use_queue(PORTPROOF_NO_QUEUE);\n";
    }
    text
}

fn place(directive: &Directive, program: &Program) -> String {
    string_literal(&program.text.place(directive.span.start))
}

fn with_sections(function: &str, directive: &Directive, sections: &[String], program: &Program) -> String {
    let list = indented(&sections.join(",\n"));
    format!(
        "portproof_{function}({}, {}, (struct portproof_section[]){{\n{}}});\n",
        place(directive, program),
        sections.len(),
        list.trim_end()
    )
}

fn standalone(directive: &Directive, program: &Program) -> Refusable<String> {
    let (function, sections) = match directive.kind {
        DirectiveKind::EnterData => ("enter_data", sections::of_clauses(directive, program)?),
        DirectiveKind::ExitData => ("exit_data", sections::of_clauses(directive, program)?),
        DirectiveKind::Update => ("update", sections::of_clauses(directive, program)?),
        DirectiveKind::MintCopy => ("mint_copy", sections::of_mint_copy(directive, program)?),
        _ => return Ok(performed(directive, &format!("portproof_wait({});\n", place(directive, program)))),
    };
    Ok(performed(directive, &with_sections(function, directive, &sections, program)))
}

fn compute(region: &Region, launcher: &str, names: &Names<'_>) -> Refusable<String> {
    let (directive, program, inputs) = (&region.directive, names.program, inputs(region, names));
    let mut sections = sections::of_clauses(directive, program)?;
    for &(transfer, id) in &region.implicit {
        sections.push(sections::implicit(transfer, id, directive.span.start, program)?);
    }
    sections.extend(
        region
            .inferred
            .iter()
            .map(|(transfer, id, reaches)| sections::inferred(*transfer, *id, reaches, program)),
    );
    let mut types: Vec<String> = inputs
        .iter()
        .map(|input| if input.ty == "bool" { "_Bool".into() } else { input.ty.clone() })
        .collect();
    types.extend(inputs.is_empty().then(|| "void".into()));
    let mut run = call(launcher, &Vec::from_iter(inputs.into_iter().map(|input| input.argument))) + ";\n";
    if !sections.is_empty() {
        run = format!(
            "{}{run}portproof_data_end();\n",
            with_sections("data_begin", directive, &sections, program)
        );
    }
    Ok(braced(
        "",
        &format!("{};\n{}", call(&format!("extern void {launcher}"), &types), performed(directive, &run)),
    ))
}
