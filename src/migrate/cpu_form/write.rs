//! Writes a twin: the statements of the block, and between them the loops over its threads.
//!
//! The threads that take part lie in a box, which each split condition narrows. While the box is full its bounds are
//! the ends of the loops. Otherwise each row is cut into the runs of threads that pass all the conditions.

use std::collections::BTreeMap;

use super::functions::Functions;
use super::homes::Home;
use super::split::Plan;
use super::text::{Text, braced};
use super::traits::Traits;
use super::tree::*;
use super::{MOST_THREADS, PREFIX, TWIN};

/// What the arrays of a twin may take of a CPU thread's stack.
const MOST_KEPT_BYTES: u64 = 1 << 20;
/// The longest row of a box. Its threads can then be counted in an `int`.
const LONGEST_ROW: u64 = 1 << 20;
const VECTORISE: &str = "#pragma clang loop vectorize(enable) interleave(disable) unroll(disable)";
const KEEP_SMALL: &str = "#pragma clang loop vectorize(disable) unroll(disable)";

pub(super) fn twin(kernel: &Function, plan: &Plan, has_whole_rows: bool, functions: &Functions) -> String {
    let text = Text { functions, homes: &plan.homes };
    let kept = plan.homes.of.iter().filter(|(_, home)| **home == Home::Kept);
    let kept: Vec<&Variable> = kept.map(|(variable, _)| &functions.variables[*variable]).collect();
    let (mut types, mut arrays, mut bytes) = (String::new(), String::new(), String::from("0"));
    for variable in &kept {
        let name = &variable.name;
        types += &format!("typedef struct {{ {}; }} {PREFIX}{name};\n", variable.as_member());
        arrays += &format!("{PREFIX}{name} {name}[{MOST_THREADS}];\n");
        bytes += &format!(" + sizeof({PREFIX}{name})");
    }
    let mut writer = Writer { text, plan, conditions: Vec::new(), boxes: 0 };
    let (shared, body) = (writer.text.statements(&kernel.shared), writer.block(&kernel.body));

    let each_box = if has_whole_rows {
        let longest = if kept.is_empty() {
            LONGEST_ROW.to_string()
        } else {
            format!("{MOST_THREADS} / (cpu__shape.y * cpu__shape.z)")
        };
        format!(
            "const int cpu__width = {longest}, cpu__end = cpu__past * cpu__shape.x;\n\
             for (int cpu__start = cpu__first * cpu__shape.x, cpu__stop; cpu__start < cpu__end; cpu__start = cpu__stop) {}",
            braced(&format!(
                "cpu__stop = cpu__start + cpu__min(cpu__width, cpu__end - cpu__start);\n{FIRST_BOX}{body}"
            ))
        )
    } else {
        format!(
            "const int cpu__width = cpu__shape.x, cpu__start = 0, cpu__stop = cpu__width;\n\
             for (cpu__place.group[0] = cpu__first; cpu__place.group[0] < cpu__past; cpu__place.group[0]++) {}",
            braced(&format!("{FIRST_BOX}{body}"))
        )
    };
    let parameters: String = kernel
        .parameters
        .iter()
        .map(|&parameter| functions.variables[parameter].declaration() + ", ")
        .collect();
    // The migrator's guard against PoCL's misplacing of aligned structs.
    let inlining = if kernel.heading.iter().any(|word| word == "always_inline") {
        "__attribute__((always_inline)) "
    } else {
        ""
    };
    format!(
        "\n{types}// It asks for a group that it never gets if its arrays are too large.\n\
         {inlining}__kernel __attribute__((reqd_work_group_size(({bytes}) <= {} ? 1 : 2, 1, 1)))\n\
         void {TWIN}{}({parameters}uint4 cpu__shape)\n{}\n",
        MOST_KEPT_BYTES / MOST_THREADS,
        kernel.name,
        braced(&[&shared, &arrays, PLACE, &each_box].concat())
    )
}

const PLACE: &str = "\
cpu__Block cpu__place = {{cpu__shape.x, cpu__shape.y, cpu__shape.z},
                         {cpu__shape.w, get_num_groups(1), get_num_groups(2)}, {0, get_group_id(1), get_group_id(2)}};
const cpu__Block* const cpu__block = &cpu__place;
const uint cpu__first = get_group_id(0) * cpu__shape.w / get_num_groups(0);
const uint cpu__past = (get_group_id(0) + 1) * cpu__shape.w / get_num_groups(0);
// For the block's own calls of helpers, which do not use them.
const int cpu__x = 0, cpu__y = 0, cpu__z = 0;
";
const SLOT: &str =
    "const int cpu__slot = (cpu__z * (int)cpu__shape.y + cpu__y) * cpu__width + (cpu__x - cpu__start);\n";
const FIRST_BOX: &str =
    "const cpu__Box cpu__box0 = {cpu__start, cpu__stop, 0, cpu__shape.y, 0, cpu__shape.z, true};\n";

struct Writer<'a> {
    text: Text<'a>,
    plan: &'a Plan,
    /// What holds for the threads that take part, outermost first.
    conditions: Vec<Expr>,
    /// How many times the first box has been narrowed.
    boxes: usize,
}

/// Conditions that all hold just if `condition` has the value `wanted`.
fn conjuncts(condition: &Expr, wanted: bool) -> Vec<Expr> {
    if let Some(inner) = condition.operand_of("!") {
        conjuncts(inner, !wanted)
    } else if let Some((left, right)) = condition.sides_of(if wanted { "&&" } else { "||" }) {
        [conjuncts(left, wanted), conjuncts(right, wanted)].concat()
    } else if wanted {
        vec![condition.clone().bracketed()]
    } else {
        vec![condition.clone().negated()]
    }
}

impl Writer<'_> {
    fn is_for_the_block(&self, statement: &Stmt) -> bool {
        statement.is_split() || self.plan.homes.is_common(statement, self.text.functions)
    }

    fn is_recomputed(&self, statement: &Stmt) -> bool {
        statement.declared().is_some_and(|variable| self.plan.homes.is(variable, Home::Recomputed))
    }

    fn varies(&self, variable: VariableId) -> bool {
        self.plan.facts.of_variable(variable).has(Traits::VARIES)
    }

    fn block(&mut self, statements: &[Stmt]) -> String {
        let (mut code, mut region) = (String::new(), Vec::new());
        for statement in statements {
            if self.is_for_the_block(statement) {
                code += &self.region(&std::mem::take(&mut region));
                code += &self.for_the_block(statement);
            } else if !self.is_recomputed(statement) {
                region.push(statement);
            } else if statement.declared().is_some_and(|variable| !self.varies(variable)) {
                code += &self.text.statements([statement]);
            }
        }
        code + self.region(&region).as_str()
    }

    fn for_the_block(&mut self, statement: &Stmt) -> String {
        match statement {
            Stmt::Barrier => String::new(),
            Stmt::If { condition, then, otherwise, .. }
                if self.plan.facts.varies(condition, self.text.functions) =>
            {
                let arms = [(then, true), (otherwise, false)].into_iter().filter(|(arm, _)| !arm.is_empty());
                arms.map(|(arm, wanted)| self.narrowed(conjuncts(condition, wanted), &[arm], "")).collect()
            }
            Stmt::If { condition, then, otherwise, .. } => {
                let rest = if otherwise.is_empty() {
                    String::new()
                } else {
                    format!(" else {}", braced(&self.block(otherwise)))
                };
                format!("if ({}) {}{rest}\n", self.text.expression(condition), braced(&self.block(then)))
            }
            Stmt::Repeat(Repeat { going, body, step, advance }) => {
                let pass = match going {
                    Some(going) => self.narrowed(vec![Expr::Variable(*going)], &[body, step], " else break;"),
                    None => [self.block(body), self.block(step)].concat(),
                };
                let advance = advance.as_ref().map_or(String::new(), |advance| self.text.expression(advance));
                format!("#pragma nounroll\nfor (;; {advance}) {}\n", braced(&pass))
            }
            common => self.text.statements([common]),
        }
    }

    /// Runs `lists` for the threads that also pass `conditions`, and `otherwise` if there is none.
    fn narrowed(&mut self, conditions: Vec<Expr>, lists: &[&Vec<Stmt>], otherwise: &str) -> String {
        let outer = self.conditions.len();
        self.boxes += 1;
        let own = format!("cpu__box{}", self.boxes);
        let mut code = format!("cpu__Box {own} = cpu__box{};\n", self.boxes - 1);
        self.conditions.extend(conditions);

        let mut by_axes: BTreeMap<[bool; 2], Vec<Expr>> = BTreeMap::new();
        let new = &self.conditions[outer..];
        // An array has no value for a thread that an earlier condition left out.
        let uses_arrays =
            new.iter().flat_map(Expr::variables).any(|used| self.plan.homes.is(used, Home::Kept));
        if uses_arrays {
            by_axes.insert([true, true], self.conditions.clone());
        } else {
            for condition in new {
                let traits = self.plan.facts.of(condition, self.text.functions);
                let axes = [traits.has(Traits::ALONG_X), traits.has(Traits::ALONG_ROWS)];
                by_axes.entry(axes).or_default().push(condition.clone());
            }
        }
        for (axes, conditions) in &by_axes {
            code += &self.narrowing(conditions, *axes);
        }
        // A box that is not full may have no thread at all, and the block's own statements must not run then.
        let has_own_statements = lists.iter().copied().flatten().any(|it| self.is_for_the_block(it));
        if has_own_statements && !uses_arrays && (outer > 0 || by_axes.len() > 1) {
            code += &format!("if (!{own}.is_full) {}", self.narrowing(&self.conditions, [true, true]));
        }
        let inner: String = lists.iter().map(|list| self.block(list)).collect();
        self.conditions.truncate(outer);
        self.boxes -= 1;
        braced(&format!("{code}if ({own}.x0 < {own}.x1) {}{otherwise}", braced(&inner))) + "\n"
    }

    fn narrowing(&self, conditions: &[Expr], [along_x, along_rows]: [bool; 2]) -> String {
        let own = format!("cpu__box{}", self.boxes);
        let (declarations, passes) = self.test(conditions);
        let count =
            braced(&format!("{declarations}cpu__count(&cpu__tally, {passes}, cpu__x, cpu__y, cpu__z);"));
        let rows = if along_rows {
            format!("CPU__EACH_ROW({own})")
        } else {
            format!("const int cpu__y = {own}.y0, cpu__z = {own}.z0;")
        };
        let row = if along_x {
            format!("{VECTORISE}\nfor (int cpu__x = {own}.x0; cpu__x < {own}.x1; cpu__x++) {count}")
        } else {
            format!("const int cpu__x = {own}.x0;\nif (cpu__x < {own}.x1) {count}")
        };
        let row = braced(&row);
        braced(&format!(
            "cpu__Tally cpu__tally = {{INT_MAX, 0, INT_MAX, 0, INT_MAX, 0, 0}};\n{rows} {row}\n\
             cpu__narrow(&{own}, &cpu__tally, {along_x}, {along_rows});"
        )) + "\n"
    }

    /// What a thread has to declare, and then whether it passes the conditions.
    fn test(&self, conditions: &[Expr]) -> (String, String) {
        let each: Vec<String> = conditions.iter().map(|condition| self.text.expression(condition)).collect();
        (self.declarations(conditions.iter().flat_map(Expr::variables).collect()), each.join(" && "))
    }

    /// Opens the body of a loop over threads that uses these variables.
    fn declarations(&self, used: Vec<VariableId>) -> String {
        let homes = &self.plan.homes;
        let slot = if used.iter().any(|&variable| homes.is(variable, Home::Kept)) { SLOT } else { "" };
        format!(
            "{slot}{}",
            self.formulas(used, |variable| homes.is(variable, Home::Recomputed) && self.varies(variable))
        )
    }

    /// Declares those of these variables that are `wanted`, and of those in their formulas.
    fn formulas(&self, mut pending: Vec<VariableId>, wanted: impl Fn(VariableId) -> bool) -> String {
        let mut needed = BTreeMap::new();
        while let Some(variable) = pending.pop() {
            if let Some((order, formula)) = self.plan.homes.formulas.get(&variable)
                && wanted(variable)
                && needed.insert(order, (variable, formula)).is_none()
            {
                pending.extend(formula.variables());
            }
        }
        needed
            .into_values()
            .map(|(variable, formula)| self.text.declaration(variable, Some(formula)) + "\n")
            .collect()
    }

    /// Whether it is an `if` that can be decided before the loop along x, which then needs no mask.
    fn is_decided_by_row(&self, statement: &Stmt) -> bool {
        let Stmt::If { condition, .. } = statement else { return false };
        !self.plan.facts.of(condition, self.text.functions).has(Traits::ALONG_X | Traits::IS_FIXED)
            && self.plan.homes.are_known_outside(condition.variables().collect())
            && statement.parts().any(|part| matches!(part, Expr::Element { .. }))
    }

    fn region(&self, statements: &[&Stmt]) -> String {
        let does_nothing = |statement: &&Stmt| {
            matches!(
                statement,
                Stmt::Declare { value: None, .. } | Stmt::Evaluate(Expr::Word(_) | Expr::Variable(_))
            )
        };
        if statements.iter().all(does_nothing) {
            return String::new();
        }
        let (own, functions) = (format!("cpu__box{}", self.boxes), self.text.functions);
        // A test for equality seldom leaves two neighbours.
        let is_scalar = self.conditions.iter().any(|condition| condition.sides_of("==").is_some())
            || statements.iter().flat_map(|statement| statement.all()).any(|statement| match statement {
                Stmt::Loop(parts) if !parts.is_short(&functions.variables) => true,
                other => other
                    .expressions()
                    .into_iter()
                    .any(|it| self.plan.facts.of(it, functions).has(Traits::IS_SCALAR)),
            });
        let used = statements.iter().flat_map(|statement| statement.variables()).collect();
        let (declarations, pragma) =
            (self.declarations(used), if is_scalar { KEEP_SMALL } else { VECTORISE });
        let each = |from: &str, to: &str, code: String| {
            format!(
                "{pragma}\nfor (int cpu__x = {from}; cpu__x < {to}; cpu__x++) {}",
                braced(&format!("{declarations}{code}"))
            )
        };
        let run = |from: &str, to: &str| {
            let by_row =
                statements.iter().position(|statement| !is_scalar && self.is_decided_by_row(statement));
            let Some((at, Stmt::If { condition, then, otherwise, .. })) =
                by_row.map(|at| (at, statements[at]))
            else {
                return each(from, to, self.text.statements(statements.iter().copied()));
            };
            let [then, otherwise] = [then, otherwise].map(|arm| {
                let around = |part: &[&Stmt]| self.text.statements(part.iter().copied());
                braced(&each(
                    from,
                    to,
                    [around(&statements[..at]), self.text.statements(arm), around(&statements[at + 1..])]
                        .concat(),
                ))
            });
            let (needed, holds) =
                (self.formulas(condition.variables().collect(), |_| true), self.text.expression(condition));
            format!(
                "bool cpu__holds;\n{}\nif (cpu__holds) {then} else {otherwise}",
                braced(&format!("{needed}cpu__holds = {holds};"))
            )
        };
        let row = if self.conditions.is_empty() {
            run("cpu__start", "cpu__stop")
        } else {
            let (declarations, passes) = self.test(&self.conditions);
            let test = braced(&format!("const int cpu__x = cpu__to;\n{declarations}if (!({passes})) break;"));
            let runs = format!(
                "{KEEP_SMALL}\nfor (cpu__to = {own}.is_full ? {own}.x1 : cpu__from; cpu__to < {own}.x1; cpu__to++) {test}\n{}",
                run("cpu__from", "cpu__to")
            );
            format!(
                "{KEEP_SMALL}\nfor (int cpu__from = {own}.x0, cpu__to; cpu__from < {own}.x1; cpu__from = cpu__to + 1) {}",
                braced(&runs)
            )
        };
        format!("CPU__EACH_ROW({own}) {}\n", braced(&row))
    }
}
