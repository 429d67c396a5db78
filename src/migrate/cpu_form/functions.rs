//! The variables and helpers of a port's twins, and what their declarations tell of an expression.

use std::collections::HashMap;

use super::outline::Outline;
use super::traits::Traits;
use super::tree::*;

/// Adds a variable, and makes its name unlike all others.
pub(super) fn add_variable(
    variables: &mut Vec<Variable>,
    outline: &Outline,
    mut variable: Variable,
) -> VariableId {
    variable.name = format!("{}_{}", variable.name, variables.len());
    while outline.words.contains(variable.name.as_str()) {
        variable.name.push('_');
    }
    variables.push(variable);
    variables.len() - 1
}

pub(super) struct Helper {
    pub function: Function,
    /// What it does, whatever its arguments.
    pub traits: Traits,
    /// With its calls inlined.
    pub tokens: usize,
}

pub(super) struct Functions<'a> {
    pub outline: &'a Outline,
    pub variables: Vec<Variable>,
    /// Each comes after those that it calls.
    pub helpers: Vec<Helper>,
    helper_numbers: HashMap<String, usize>,
}

impl<'a> Functions<'a> {
    pub fn new(outline: &'a Outline) -> Self {
        Self { outline, variables: Vec::new(), helpers: Vec::new(), helper_numbers: HashMap::new() }
    }

    pub fn helper(&self, name: &str) -> Option<&Helper> {
        self.helper_numbers.get(name).map(|&number| &self.helpers[number])
    }

    pub fn new_variable(&mut self, ty: &str, name: &str) -> VariableId {
        let before = ty.split(' ').map(str::to_owned).collect();
        self.add(Variable { name: name.into(), before, ..Variable::default() })
    }

    /// A new variable like `original`.
    pub fn copy(&mut self, original: VariableId) -> VariableId {
        self.add(self.variables[original].clone())
    }

    fn add(&mut self, variable: Variable) -> VariableId {
        add_variable(&mut self.variables, self.outline, variable)
    }

    pub fn add_helper(&mut self, helper: Helper) {
        self.helper_numbers.insert(helper.function.name.clone(), self.helpers.len());
        self.helpers.push(helper);
    }

    /// The most dimensions that an expression may have, if it is an array.
    pub fn rank(&self, expression: &Expr) -> usize {
        match expression.bare() {
            Expr::Variable(variable) | Expr::Shared(variable) => self.variables[*variable].rank,
            Expr::Member { field, .. } => self.outline.field_ranks.get(field).copied().unwrap_or(0),
            Expr::Element { array, .. } => self.rank(array).saturating_sub(1),
            _ => 0,
        }
    }

    fn is_pointer(&self, expression: &Expr) -> bool {
        match expression.bare() {
            Expr::Variable(variable) => self.variables[*variable].is_pointer(),
            Expr::Member { field, .. } => {
                self.outline.pointer_fields.contains(field) && !self.outline.field_ranks.contains_key(field)
            }
            _ => false,
        }
    }

    /// The variable that a place may be, or be a part of.
    pub fn root(&self, place: &Expr) -> Option<VariableId> {
        match place.bare() {
            Expr::Variable(variable) => Some(*variable),
            Expr::Member { object, is_arrow: false, .. } => self.root(object),
            Expr::Element { array, .. } if !self.is_pointer(array) => self.root(array),
            _ => None,
        }
    }

    /// Whether a place is sure to lie in its root.
    pub fn is_own(&self, place: &Expr) -> bool {
        match place.bare() {
            Expr::Variable(_) => true,
            Expr::Member { object, is_arrow: false, .. } => self.is_own(object),
            Expr::Element { array, .. } => {
                let may_be_pointer = |part: &Expr| matches!(part, Expr::Member { field, .. } if self.outline.pointer_fields.contains(field));
                self.rank(array) > 0 && self.is_own(array) && !array.all().any(may_be_pointer)
            }
            _ => false,
        }
    }

    /// Whether a call can neither write through its arguments nor keep them.
    pub fn only_reads(&self, function: &str) -> bool {
        self.helper(function).is_some_and(|helper| {
            let returns_number = helper.function.heading.iter().all(|word| is_built_in_type(word));
            returns_number && !helper.traits.has(Traits::HAS_EFFECT)
        })
    }
}
