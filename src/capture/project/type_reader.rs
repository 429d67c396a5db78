//! Reads the types that describe.cuh has written out.
//!
//! A struct may lead back to itself, and a type cannot hold that. So a field that points to more pointers
//! becomes a `void*`, and what it leads to is kept beside the types:
//!
//! ```text
//! struct Node { Node* next; float* values; }     Node { next: void*, values: f32* }, and Node.next leads to Node
//! ```

use std::collections::HashMap;

use crate::base::array::Scalar;
use crate::base::element::{ElementType, Field, Struct};
use crate::source::frontend::{Outline, plain_name};

/// To a compiler, texture and surface objects are plain integers.
pub(super) fn as_spelt<'a>(
    element: ElementType,
    spellings: impl IntoIterator<Item = &'a str>,
) -> ElementType {
    let kind = |spelling: &str| {
        let has = |names: [&str; 2]| names.iter().any(|name| spelling.contains(name));
        (has(["cudaTextureObject_t", "CUtexObject"]).then_some(false)).or(has([
            "cudaSurfaceObject_t",
            "CUsurfObject",
        ])
        .then_some(true))
    };
    match (element, spellings.into_iter().find_map(kind)) {
        (ElementType::Numbers(Scalar::U64, 1), Some(is_surface)) => ElementType::Texture { is_surface },
        (ElementType::Pointer { to: Some(to), is_const }, Some(is_surface))
            if *to == ElementType::Numbers(Scalar::U64, 1) =>
        {
            ElementType::Pointer { to: Some(Box::new(ElementType::Texture { is_surface })), is_const }
        }
        (element, _) => element,
    }
}

pub(super) struct TypeReader<'a> {
    words: std::slice::Iter<'a, u32>,
    members: &'a [&'a str],
    outline: &'a Outline,
    classes: HashMap<String, ElementType>,
    /// By a struct and its field. A struct that was still being read stands here with its name alone.
    pointees: HashMap<[String; 2], ElementType>,
}

fn is_name_alone(element: &ElementType) -> bool {
    matches!(element, ElementType::Struct(declared) if declared.fields.is_empty())
}

impl<'a> TypeReader<'a> {
    pub fn new(words: &'a [u32], members: &'a [&'a str], outline: &'a Outline) -> Self {
        Self { words: words.iter(), members, outline, classes: HashMap::new(), pointees: HashMap::new() }
    }

    /// What the `void*` fields of the structs read so far lead to.
    pub fn take_pointees(&mut self) -> HashMap<[String; 2], ElementType> {
        let mut pointees = std::mem::take(&mut self.pointees);
        for mut element in pointees.values_mut() {
            while let ElementType::Pointer { to: Some(to), .. } = element {
                element = to;
            }
            if is_name_alone(element) {
                *element = self.classes[&element.to_string()].clone();
            }
        }
        pointees
    }

    pub fn word(&mut self) -> Option<usize> {
        self.words.next().map(|&word| word as usize)
    }

    /// The inner `None` is `void`. The numbers are those of `portproof_capture::Kind_`.
    pub fn element(&mut self) -> Option<Option<ElementType>> {
        Some(Some(match self.word()? {
            0 => return Some(None),
            kind @ 1..=4 => {
                let (bytes, lanes) = (self.word()?, self.word()?);
                let is_it = |s: &Scalar| {
                    (s.bytes(), s.is_signed_integer(), s.is_float()) == (bytes, kind == 2, kind == 4)
                };
                if kind == 1 {
                    ElementType::Bool
                } else {
                    ElementType::Numbers(Scalar::ALL.into_iter().find(is_it)?, lanes)
                }
            }
            5 => ElementType::Pointer { is_const: self.word()? != 0, to: self.element()?.map(Box::new) },
            6 => self.class()?,
            _ => ElementType::Struct(Struct::new(&self.class_name(), [])),
        }))
    }

    fn class_name(&mut self) -> String {
        let function: String =
            self.words.by_ref().take_while(|&&c| c != 0).map(|&c| c as u8 as char).collect();
        let name = function.split_once("T_ = ").map_or("Struct", |(_, rest)| rest.trim_end_matches(']'));
        // An unnamed namespace has a long name of the compiler's making.
        let words =
            name.split("::").filter(|word| !word.contains("_GLOBAL__N") && !word.ends_with("unnamed>"));
        plain_name(&words.collect::<Vec<_>>().join("_"))
    }

    fn class(&mut self) -> Option<ElementType> {
        let (bytes, class) = (self.word()?, self.class_name());
        let mut members = Vec::new();
        while let Some(index) = self.word()?.checked_sub(1) {
            let (name, offset, count) = (*self.members.get(index)?, self.word()?, self.word()?);
            let spellings = self.outline.members.get(name).into_iter().flatten().map(String::as_str);
            let mut element = as_spelt(self.element()??, spellings);
            if let ElementType::Pointer { to, .. } = &mut element
                && let Some(pointee) = to.take_if(|to| to.holds_links() || is_name_alone(to))
            {
                self.pointees.insert([class.clone(), name.into()], *pointee);
            }
            members.push(Field { name: name.into(), offset, count, element });
        }
        let element = match class.as_str() {
            "__half" => ElementType::Numbers(Scalar::F16, 1),
            "__nv_bfloat16" => ElementType::Bfloat,
            _ => ElementType::Struct(Struct::of_members(class.clone(), bytes, members)),
        };
        self.classes.insert(class, element.clone());
        Some(element)
    }
}
