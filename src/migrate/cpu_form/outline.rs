//! What a port has at file scope, as PoCL's preprocessor leaves it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::rc::Rc;

use super::{Declined, PREFIX};
use crate::migrate::builtins::is_reserved;
use crate::source::cursor::TokenCursor;
use crate::source::frontend::tokens;
use crate::source::lexer::{is_name, listed};

/// The macros of PoCL's that the migrator's support code tests.
const DEFINED: [&str; 2] = ["cl_khr_fp64", "POCL_DEVICE_ADDRESS_BITS"];
/// Those of other compilers that it tests.
const UNDEFINED: &str = "__NV_CL_C_VERSION __SPIR__ __AMDGCN__ cl_intel_* PORTPROOF_*";
/// What the names of a compiler's own macros start with.
const COMPILERS: &str = "_* cl_* CL_* CLANG_* LLVM_* POCL_* FP_FAST_*";

pub(super) struct Definition {
    /// From its first word to its name.
    pub heading: Range<usize>,
    /// The bracket that opens its body.
    pub body: usize,
}

pub(super) struct Outline {
    pub tokens: TokenCursor<Rc<str>>,
    /// The `#pragma unroll` lines, by the token that follows.
    pub unrolls: HashMap<usize, String>,
    /// The `#pragma OPENCL FP_CONTRACT` lines that open the body of a function, by its bracket.
    pub contractions: HashMap<usize, String>,
    pub macros: BTreeSet<String>,
    pub words: HashSet<Rc<str>>,
    pub type_names: HashSet<String>,
    pub functions: HashMap<String, Definition>,
    pub kernels: Vec<String>,
    /// For the name of each member of any struct that is no pointer, the most dimensions that one has.
    pub field_ranks: HashMap<String, usize>,
    pub pointer_fields: HashSet<String>,
    /// For the name of each member, whether all that have it are plain `int`s.
    pub int_fields: HashMap<String, bool>,
    /// Those of `type_names` that a struct is defined with.
    pub struct_names: HashSet<String>,
}

impl Outline {
    pub fn read(port: &str) -> Declined<Self> {
        let given: String = DEFINED.iter().map(|name| format!("#define {name} 1\n")).collect();
        let expanded = tokens::expand_port(&(given + port)).ok_or("it cannot be preprocessed")?;
        let is_unknown = |name: &&Rc<str>| {
            (listed(COMPILERS, name) || is_reserved(name))
                && !DEFINED.contains(&&***name)
                && !listed(UNDEFINED, name)
        };
        if let Some(name) = expanded.tested.iter().find(is_unknown) {
            return Err(format!("it tests the macro `{name}`, which the device may define"));
        }
        let words = &expanded.words;
        let mut outline = Self {
            tokens: words.iter().map(|word| Rc::from(&*word.text)).collect(),
            unrolls: HashMap::new(),
            contractions: HashMap::new(),
            macros: expanded
                .defined
                .iter()
                .filter(|name| !DEFINED.contains(&&***name))
                .map(|name| name.to_string())
                .collect(),
            words: words.iter().map(|word| Rc::from(&*word.text)).collect(),
            type_names: HashSet::new(),
            functions: HashMap::new(),
            kernels: Vec::new(),
            field_ranks: HashMap::new(),
            pointer_fields: HashSet::new(),
            int_fields: HashMap::new(),
            struct_names: HashSet::new(),
        };
        if let Some(word) = outline.words.iter().filter(|word| word.starts_with(PREFIX)).min() {
            return Err(format!("it has the name `{word}`"));
        }
        outline.find_items()?;
        let bodies: BTreeSet<usize> = outline.functions.values().map(|function| function.body).collect();
        let first_body = bodies.first().copied().unwrap_or(usize::MAX);
        for (at, word) in words.iter().enumerate() {
            for pragma in &word.pragmas {
                let said: Vec<&str> = pragma.split_whitespace().skip(1).collect();
                match said[..] {
                    ["unroll" | "nounroll"] => drop(outline.unrolls.insert(at, said.join(" "))),
                    ["unroll", count] if count.parse::<u32>().is_ok() => {
                        drop(outline.unrolls.insert(at, said.join(" ")))
                    }
                    ["OPENCL", "EXTENSION", ..] => {}
                    _ if at < first_body || pragma.contains("unroll") => {}
                    ["OPENCL", "FP_CONTRACT", _] if bodies.contains(&(at - 1)) => {
                        *outline.contractions.entry(at - 1).or_default() += &format!("{pragma}\n")
                    }
                    _ => return Err(format!("it has `{pragma}` after its first function")),
                }
            }
        }
        Ok(outline)
    }

    fn find_items(&mut self) -> Declined<()> {
        let (mut start, mut name) = (0, None);
        for at in self.tokens.outermost(self.tokens.all()).collect::<Vec<_>>() {
            let before = self.tokens.word(at.wrapping_sub(1));
            match (self.tokens.word(at), name) {
                ("(", None) if is_name(before) && before != "__attribute__" => name = Some(at - 1),
                ("{", Some(own))
                    if before == ")" && self.tokens.find_outermost(start..at, &["="]).is_none() =>
                {
                    self.add_function(Definition { heading: start..own, body: at })?;
                    (start, name) = (self.tokens.after(at), None);
                }
                (";", _) => {
                    self.add_declaration(start..at)?;
                    (start, name) = (at + 1, None);
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn add_function(&mut self, definition: Definition) -> Declined<()> {
        let name = self.tokens.word(definition.heading.end).to_owned();
        if self.tokens.find_outermost(definition.heading.clone(), &["__kernel", "kernel"]).is_some() {
            self.kernels.push(name.clone());
        }
        match self.functions.insert(name.clone(), definition) {
            Some(_) => Err(format!("`{name}` is overloaded")),
            None => Ok(()),
        }
    }

    fn add_declaration(&mut self, declaration: Range<usize>) -> Declined<()> {
        let tokens = &self.tokens;
        if tokens.find_outermost(declaration.clone(), &["typedef"]).is_some() {
            for declarator in tokens.split(declaration.clone(), ",") {
                let words: Vec<&str> = tokens.outermost(declarator).map(|at| tokens.word(at)).collect();
                let has_brackets = words.windows(2).any(|pair| pair[1] == "(" && pair[0] != "__attribute__");
                // Such a name would hide what its variables are.
                if has_brackets || words.contains(&"[") || words.contains(&"*") {
                    return Err("it gives a name to an array or pointer type".into());
                }
                let name = words
                    .iter()
                    .rfind(|word| is_name(word) && **word != "__attribute__")
                    .map(|name| name.to_string());
                if words.contains(&"{") {
                    self.struct_names.extend(name.clone());
                }
                self.type_names.extend(name);
            }
        }
        if tokens.find_outermost(declaration.clone(), &["="]).is_some() {
            return Ok(());
        }
        // Each word counts as a member, which errs on the safe side.
        let mut member_start = declaration.start;
        for at in declaration {
            let name = tokens.word(at).to_owned();
            if name == "{" || name == ";" {
                member_start = at + 1;
            }
            if !is_name(&name) {
                continue;
            }
            let is_int = tokens.word(member_start) == "int"
                && (at == member_start + 1 || tokens.word(at - 1) == ",")
                && listed(", ;", tokens.word(at + 1))
                && !listed("long unsigned short", tokens.word(member_start + 1));
            *self.int_fields.entry(name.clone()).or_insert(true) &= is_int;
            let brackets =
                tokens.outermost(at + 1..tokens.len()).take_while(|&next| tokens.word(next) == "[");
            let rank = brackets.count();
            let mut before = (0..at).rev().map(|earlier| tokens.word(earlier));
            if rank == 0 && before.find(|word| !listed("const restrict volatile", word)) == Some("*") {
                self.pointer_fields.insert(name);
            } else {
                let most = self.field_ranks.entry(name).or_default();
                *most = rank.max(*most);
            }
        }
        Ok(())
    }

    /// The words in a function that a bracket follows.
    pub fn callees(&self, function: &Definition) -> impl Iterator<Item = &str> {
        let is_call = |&at: &usize| self.tokens.word(at + 1) == "(";
        self.tokens.inside(function.body).filter(is_call).map(|at| self.tokens.word(at))
    }
}
