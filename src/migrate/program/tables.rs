//! The C++ that tells the runtime about a unit. runtime/include/portproof/launch.h declares what it uses.

use std::fmt::Write;

use super::Unit;
use crate::migrate::cpu_form::{self, CpuForm};
use crate::migrate::remark::Reason;
use crate::migrate::{Added, HostVariable, MigratedKernel};
use crate::source::kernel_names;
use crate::source::lexer::string_literal;

impl Unit {
    /// The heading of the function that gives its port.
    pub(super) fn port_function(&self) -> String {
        format!("const portproof::Port& portproof_port_{}()", self.recipe.id)
    }

    /// Ends the unit's host code, where all its kernels and variables can be named.
    pub(super) fn registration(&self) -> String {
        if self.is_plain() {
            return String::new();
        }
        let mut kernels = String::new();
        for kernel in &self.translation.kernels {
            let is_awaited =
                self.needs_linking() && !kernel.refusals.iter().any(|remark| remark.is(Reason::NoInstance));
            let Some(number) = self.on_host(kernel).filter(|_| kernel.opencl_name.is_some() || is_awaited)
            else {
                continue;
            };
            let host = &self.host.kernels[number];
            let cast = if self.is_overloaded(kernel) {
                format!("(void (*)({}))", host.parameters)
            } else if host.has_host_namesake {
                format!("(std::add_pointer<{}>::type)", kernel.cuda_type)
            } else {
                String::new()
            };
            let _ =
                write!(kernels, "\n    {{{}, (const void*){cast}::{}}},", self.key(kernel), kernel.cuda_name);
        }
        let mut symbols = String::new();
        for symbol in &self.host.symbols {
            let storage = if symbol.is_managed { ", portproof::Storage::kManaged" } else { "" };
            let _ = write!(symbols, "\n    portproof::symbol(\"{0}\", ::{0}{storage}),", symbol.name);
        }
        format!(
            "\n\n// Ties the kernels and device variables of this file to its port.\n{};\n\
             static const portproof::Registration portproof_registration __attribute__((init_priority(101))) (portproof_port_{}, {{{kernels}\n}}, {{{symbols}\n}});\n",
            self.port_function(),
            self.recipe.id
        )
    }

    /// Whether it has only host code.
    pub(super) fn is_plain(&self) -> bool {
        self.host.kernels.is_empty() && self.host.symbols.is_empty()
    }

    /// It is empty if the port has none.
    pub(super) fn cpu_form(&self) -> CpuForm {
        cpu_form::of_program(&self.translation.text).unwrap_or_default()
    }

    /// The body of [`Self::port_function`], with the initialisers of the port's text and of its CPU form.
    pub(super) fn port_body(&self, file: &str, source: &str, cpu_form: &str) -> String {
        let (variables, arithmetic) = (&self.translation.variables, self.recipe.arithmetic);
        let kernels: String =
            self.translation.kernels.iter().filter_map(|kernel| self.kernel_row(kernel)).collect();
        let rows: String = variables.iter().map(|variable| self.variable_row(variable)).collect();
        let mut initialised: Vec<usize> =
            (0..variables.len()).filter(|&i| variables[i].initialiser_parameter.is_some()).collect();
        initialised.sort_by_key(|&i| variables[i].initialiser_parameter);
        let initialised = Vec::from_iter(initialised.iter().map(usize::to_string)).join(", ");
        let sources = &self.recipe.sources;
        let name = sources.main_file().file_name().unwrap_or_default().to_string_lossy();
        let origin = serde_json::json!({ "file": name, "defines": sources.defines });
        let arithmetic = flags(&[
            (arithmetic.never_contracts, "kNoContraction"),
            (arithmetic.flushes_denormals, "kFlushDenormals"),
            (arithmetic.divides_approximately, "kApproximateDivision"),
        ]);
        format!(
            "{{\n    using namespace portproof;\n    static const unsigned char source[] = {source};\n    \
             static const unsigned char cpu_form[] = {cpu_form};\n    \
             static const Port port = {{\n        {}, \"{}\", (const char*)source, (const char*)cpu_form, {arithmetic},\n        \
             {{{kernels}\n        }},\n        {{{rows}\n        }},\n        {{{initialised}}},\n        {},\n    }};\n    return port;\n}}\n",
            string_literal(file),
            self.recipe.id,
            string_literal(&origin.to_string())
        )
    }

    fn is_overloaded(&self, kernel: &MigratedKernel) -> bool {
        let namesakes = || self.host.kernels.iter().filter(|host| host.name == kernel.cuda_name);
        !kernel.cuda_name.contains('<') && namesakes().count() > 1
    }

    /// What both tables call a kernel.
    fn key(&self, kernel: &MigratedKernel) -> String {
        match self.on_host(kernel).filter(|_| self.is_overloaded(kernel)) {
            Some(number) => {
                string_literal(&format!("{}({})", kernel.cuda_name, self.host.kernels[number].parameters))
            }
            None => string_literal(&kernel.cuda_name),
        }
    }

    fn kernel_row(&self, kernel: &MigratedKernel) -> Option<String> {
        let (name, needs) = (kernel.opencl_name.as_ref()?, kernel.needs.as_ref()?);
        let variable =
            |name: &str| self.translation.variables.iter().position(|variable| variable.name == name);
        let argument =
            |name: &str| kernel.parameters.iter().position(|own| own.added.is_none() && own.name == name);
        let parameters = kernel.parameters.iter().enumerate().map(|(number, parameter)| {
            Some(match &parameter.added {
                None if parameter.is_texture => format!("texture({number})"),
                None if parameter.is_pointer && is_container(kernel, &parameter.name) => {
                    format!("value({number}, 8)")
                }
                None if parameter.is_pointer => format!("pointer({number})"),
                None if parameter.is_large => format!("large_value({number}, {})", parameter.bytes),
                None => format!("value({number}, {})", parameter.bytes),
                Some(Added::Variable { .. }) => format!("variable({})", variable(&parameter.name)?),
                Some(Added::DynamicShared) => "dynamic_shared()".into(),
                Some(Added::Messages) => "messages()".into(),
                Some(Added::Pointer { container, offset, .. }) => match argument(container) {
                    Some(number) => format!("pointer_in_value({number}, {offset})"),
                    None => format!("pointer_in_variable({}, {offset})", variable(container)?),
                },
            })
        });
        let flags = flags(&[
            (needs.flat_axes.contains('x'), "kFlatX"),
            (needs.flat_axes.contains('y'), "kFlatY"),
            (needs.flat_axes.contains('z'), "kFlatZ"),
            (kernel.warnings.iter().any(|remark| remark.is(Reason::StoredPointer)), "kFollowsPointers"),
        ]);
        let case_name = if self.is_overloaded(kernel) {
            kernel_names::of_overload(&kernel.cuda_name, &kernel.cuda_type)
        } else {
            kernel.cuda_name.clone()
        };
        Some(format!(
            "\n            {{{}, \"{name}\", {{{}}}, {flags}, {}, {}, {}}},",
            self.key(kernel),
            parameters.collect::<Option<Vec<_>>>()?.join(", "),
            needs.block_threads.unwrap_or(0),
            needs.shared_bytes,
            string_literal(&case_name)
        ))
    }

    fn variable_row(&self, variable: &HostVariable) -> String {
        let literal = |text: Option<&String>| text.map_or("nullptr".into(), |text| string_literal(text));
        let name = variable.cuda_name.as_ref();
        let is_own = self.host.symbols.iter().any(|symbol| Some(&symbol.name) == name);
        let lender = self.lenders.iter().find(|(_, names)| name.is_some_and(|name| names.contains(name)));
        let name = if is_own || lender.is_some() { name } else { None };
        format!(
            "\n            {{{}, {}, {}}},",
            literal(name),
            variable.bytes,
            literal(lender.map(|(id, _)| id))
        )
    }
}

/// Whether the pointers in a parameter are parameters of their own.
fn is_container(kernel: &MigratedKernel, name: &str) -> bool {
    kernel
        .parameters
        .iter()
        .any(|other| matches!(&other.added, Some(Added::Pointer { container, .. }) if container == name))
}

fn flags(all: &[(bool, &str)]) -> String {
    let set: Vec<&str> = all.iter().filter(|(is_set, _)| *is_set).map(|(_, name)| *name).collect();
    if set.is_empty() { "0".into() } else { set.join(" | ") }
}
