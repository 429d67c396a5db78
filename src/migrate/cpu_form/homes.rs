//! Where a variable lives if more than one loop over threads uses it.
//!
//! A *region* is a run of statements that goes into one such loop. Any variable with no home is local to its region.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::facts::{Facts, Uses};
use super::functions::Functions;
use super::traits::Traits;
use super::tree::*;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Home {
    /// It is computed again wherever it is used, so that the compiler sees how it depends on x.
    Recomputed,
    /// The block has one, and assigns to it between the loops.
    Common,
    /// An array has it for each thread.
    Kept,
}

#[derive(Default)]
pub(super) struct Homes {
    pub of: BTreeMap<VariableId, Home>,
    /// The values of the variables that could be recomputed, and the order of their declarations.
    pub formulas: HashMap<VariableId, (usize, Expr)>,
    /// All but the kernel's parameters.
    declared: HashSet<VariableId>,
}

impl Homes {
    pub fn find(body: &[Stmt], facts: &Facts, functions: &Functions) -> Self {
        let mut homes = Self { declared: all(body).filter_map(Stmt::declared).collect(), ..Self::default() };
        homes.find_formulas(body, facts, functions);

        loop {
            let mut regions = Regions {
                homes: &homes,
                facts,
                functions,
                current: 0,
                first: HashMap::new(),
                needy: Vec::new(),
            };
            regions.walk(body);
            let (mut needy, known) = (regions.needy, homes.of.len());
            while let Some(variable) = needy.pop() {
                if !homes.declared.contains(&variable) || homes.of.contains_key(&variable) {
                    continue;
                }
                let home = match homes.formulas.get(&variable) {
                    Some((_, formula)) => {
                        needy.extend(formula.variables());
                        Home::Recomputed
                    }
                    None if facts.of_variable(variable).has(Traits::VARIES) => Home::Kept,
                    None => Home::Common,
                };
                homes.of.insert(variable, home);
            }
            if homes.of.len() == known {
                return homes;
            }
        }
    }

    pub fn is(&self, variable: VariableId, home: Home) -> bool {
        self.of.get(&variable) == Some(&home)
    }

    /// Whether it is known with no array: it is uniform, or a function of the thread's place.
    pub fn is_derived(&self, variable: VariableId, facts: &Facts) -> bool {
        self.formulas.contains_key(&variable) || !facts.of_variable(variable).has(Traits::VARIES)
    }

    /// Whether these can be had, or computed, outside the loop that uses them.
    pub fn are_known_outside(&self, mut pending: Vec<VariableId>) -> bool {
        let mut seen = HashSet::new();
        while let Some(variable) = pending.pop() {
            match self.formulas.get(&variable) {
                Some((_, formula)) if seen.insert(variable) => pending.extend(formula.variables()),
                None if self.declared.contains(&variable) && !self.is(variable, Home::Common) => {
                    return false;
                }
                _ => {}
            }
        }
        true
    }

    /// Whether a statement declares or assigns to a variable of the block's.
    pub fn is_common(&self, statement: &Stmt, functions: &Functions) -> bool {
        let changed = match statement {
            Stmt::Evaluate(expression) => expression.target().and_then(|target| functions.root(target)),
            other => other.declared(),
        };
        changed.is_some_and(|variable| self.is(variable, Home::Common))
    }

    /// A variable has a formula if it is never assigned to, and nothing in its first value changes while it lives.
    fn find_formulas(&mut self, statements: &[Stmt], facts: &Facts, functions: &Functions) {
        let (mut assigned_later, mut steady) = (HashSet::new(), HashSet::new());
        for statement in statements.iter().rev() {
            if let Stmt::Declare { variable, value: Some(value) } = statement
                && value.variables().chain([*variable]).all(|used| !assigned_later.contains(&used))
            {
                steady.insert(*variable);
            }
            assigned_later.extend(Uses::of(std::slice::from_ref(statement), functions).assigned);
        }
        for statement in statements {
            if let Stmt::Declare { variable, value: Some(value) } = statement
                && steady.contains(variable)
                && !(facts.of(value, functions) | facts.of_variable(*variable)).has(Traits::IS_FIXED)
                && value.variables().all(|used| used != *variable && self.is_derived(used, facts))
            {
                self.formulas.insert(*variable, (self.formulas.len(), value.clone()));
            } else if statement.is_split() {
                statement.lists().into_iter().for_each(|list| self.find_formulas(list, facts, functions));
            }
        }
    }
}

struct Regions<'a> {
    homes: &'a Homes,
    facts: &'a Facts,
    functions: &'a Functions<'a>,
    current: usize,
    /// The first region of each variable.
    first: HashMap<VariableId, usize>,
    /// The variables that need a home.
    needy: Vec<VariableId>,
}

impl Regions<'_> {
    fn walk(&mut self, statements: &[Stmt]) {
        // A pointer may use these in any later region.
        let mut escaped = Vec::new();
        self.current += 1;
        for statement in statements {
            if statement.is_split() || self.homes.is_common(statement, self.functions) {
                self.needy.append(&mut escaped);
                self.needy.extend(statement.expressions().into_iter().flat_map(Expr::variables));
                if let Stmt::Repeat(repeat) = statement {
                    self.needy.extend(repeat.going);
                }
                statement.lists().into_iter().for_each(|list| self.walk(list));
                self.current += 1;
                continue;
            }
            escaped
                .extend(statement.declared().filter(|variable| self.facts.uses.escaped.contains(variable)));
            for variable in statement.variables() {
                if *self.first.entry(variable).or_insert(self.current) != self.current {
                    self.needy.push(variable);
                }
            }
        }
    }
}
