//! Kernels: their parameters, their local memory, and the one that gives variables their first values.

use super::containers::{Assembly, POINTER_BYTES, UNTYPED};
use super::functions::Key;
use super::text::{Pieces, code};
use super::{Need, Printer, Refusable};
use crate::migrate::analysis::flow::Participation;
use crate::migrate::analysis::host_pointers::{has_address, require_separable};
use crate::migrate::analysis::spaces::Binding;
use crate::migrate::builtins::Space;
use crate::migrate::remark::Reason;
use crate::migrate::source::Source;
use crate::migrate::tree::*;
use crate::migrate::{Added, PortParameter, warps};
use crate::source::manifest::{INITIALISER, Note};

/// What every OpenCL device takes, where CUDA takes 4,096 and more.
const MOST_PARAMETER_BYTES: u64 = 1024;
const LARGE_PARAMETERS: &str = "\
// A host that defines this macro passes each large struct in a buffer, since most devices take fewer bytes than CUDA.
#ifdef PORTPROOF_LARGE_IN_BUFFERS
#define cuda_large(Type, name) __global Type* restrict name##_in_buffer
#define cuda_fetch(Type, name) Type name = *name##_in_buffer
#else
#define cuda_large(Type, name) Type name
#define cuda_fetch(Type, name)
#endif
";

/// A declaration without its name.
fn type_of(declaration: &str, name: &str) -> String {
    declaration
        .rsplit_once(name)
        .map_or(declaration.into(), |(before, after)| format!("{}{after}", before.trim_end()))
}

/// The arguments of `__launch_bounds__`, as far as these words have them as numbers or their products.
fn launch_bounds(source: &Source, heading: Span) -> Vec<u64> {
    let Some(name) = source.find(heading, "__launch_bounds__") else { return Vec::new() };
    let inside: String =
        source.words(source.inside(name + 1)).filter(|word| !matches!(*word, "(" | ")")).collect();
    let product = |text: &str| {
        text.split('*').try_fold(1u64, |so_far, factor| so_far.checked_mul(factor.parse().ok()?))
    };
    inside.split(',').map_while(product).collect()
}

/// The registers that `__launch_bounds__(threads, blocks)` leaves each thread. With `blocks`, nvcc spends up to that many;
/// without, it chooses as OpenCL does.
fn register_budget(bounds: &[u64]) -> Option<u8> {
    let &[threads, blocks, ..] = bounds else { return None };
    // Each quarter of a multiprocessor has 16,384 registers, and gives a thread 8 at a time.
    let warps_a_quarter = threads.div_ceil(32).checked_mul(blocks)?.div_ceil(4);
    let registers = (16_384u64 / 32).checked_div(warps_a_quarter)? / 8 * 8;
    // Fewer would mean more threads than any multiprocessor holds, and nvcc then ignores `blocks`.
    (registers >= 32).then_some(registers.min(255) as u8)
}

impl Printer<'_> {
    pub(super) fn kernel(&mut self, number: FunctionId, kernel: &str) -> Refusable<Vec<PortParameter>> {
        let (program, source) = (self.program, self.source);
        let function = &program.functions[number];
        let key = Key {
            function: number,
            binding: Binding::default(),
            uniform: function.parameters.clone(),
            reach: Participation::All,
        };
        self.frame.is_kernel = true;
        let (body, lowered) = self.enter(&key)?;
        let (mut own, mut parameters, mut assembly) = (Vec::new(), Vec::new(), Assembly::default());
        for &number in &function.parameters {
            let variable @ Variable { ty, name_token, bytes, span, .. } = &program.variables[number];
            let mut name = self.local_name(number);
            self.require_passable(variable)?;
            let code = match ty.pointee() {
                Some(pointee) if pointee.depth() == 0 => {
                    self.warn_of_stored_pointers(pointee, *name_token);
                    self.parameter(function, number)?
                }
                _ if self.holds_pointer(ty) => {
                    require_separable(program, variable)?;
                    let container = self.temporary(&format!("{name}_plain"));
                    self.assemble(variable, [kernel, &name, &container], &mut assembly)?;
                    name = container;
                    Pieces::swap(span.clone(), self.plain_declaration(ty, &name, *name_token)?)
                }
                _ => self.parameter(function, number)?,
            };
            let bytes = if ty.pointee().is_some() { POINTER_BYTES } else { *bytes };
            parameters.push(PortParameter {
                opencl_type: type_of(&code.plain(source), &name),
                name,
                bytes,
                is_pointer: ty.pointee().is_some(),
                is_texture: self.is_texture(ty),
                is_large: false,
                added: None,
            });
            own.push(code);
        }
        let mut around = self.surroundings(function, &lowered, Participation::All)?;
        let contents = self.contents(&lowered.body)?;
        around.before.splice(..0, self.repeated_threads(number, kernel)?);
        let is_shared = |variable: &&Variable| variable.storage == Storage::Shared;
        let given = self
            .frame
            .needs
            .iter()
            .filter_map(|need| if let Need::Variable(number) = need { Some(number) } else { None });
        let variables = given.chain(&self.frame.own).map(|&number| &program.variables[number]);
        let lanes = if self.frame.needs.contains(&Need::Lanes) { 4 * warps::LANES as u64 } else { 0 };
        self.output.launch.shared_bytes = variables.filter(is_shared).map(|variable| variable.bytes).sum();
        self.output.launch.local_bytes = lanes + self.output.launch.shared_bytes;
        let (mut added, mut locals) = (Vec::new(), Vec::new());
        for need in self.frame.needs.clone() {
            if let Need::Variable(number) = need {
                self.require_passable(&program.variables[number])?;
            }
            let kind = match need {
                Need::Messages => Added::Messages,
                Need::Lanes => {
                    locals.push(code![format!("__local uint {}[{}];", self.need(need), warps::LANES)]);
                    continue;
                }
                Need::DynamicShared => Added::DynamicShared,
                Need::Variable(number) => match &program.variables[number] {
                    Variable { storage: Storage::Shared, name_token, span, .. } => {
                        let name = self.need(need);
                        let words = self.spell_variable(number, &name, span.start..*name_token)?.words();
                        let end = self.end_of_declarator(span.start, *name_token);
                        locals.push(code![
                            Pieces::respell(source, *name_token..end, &words).plain(source),
                            ";"
                        ]);
                        continue;
                    }
                    Variable { storage: Storage::Private, name, name_token, .. } => {
                        return Err(Reason::Construct
                            .at(*name_token, format!("a lambda uses `{name}` outside its function")));
                    }
                    Variable { full_name, bytes, ty, name_token, .. }
                        if self.is_given_by_value(number) && ty.is_arithmetic() =>
                    {
                        let (name, ty) = (self.need(need), Type { is_const: true, ..ty.clone() });
                        let declaration = self.type_text(&ty, Vec::new(), &name, *name_token)?;
                        assembly
                            .statements
                            .push(code![format!("{declaration} = *{};", self.containers[&number])]);
                        Added::Variable { cuda_name: full_name.clone(), bytes: *bytes }
                    }
                    variable @ Variable { full_name, bytes, .. } if self.shared.copied.contains(&number) => {
                        let (name, container) = (self.need(need), self.containers[&number].clone());
                        self.output.evaluated = None;
                        if !self.assemble(variable, [kernel, &name, &container], &mut assembly)? {
                            continue;
                        }
                        Added::Variable { cuda_name: full_name.clone(), bytes: *bytes }
                    }
                    Variable { ty, name, name_token, .. } if ty.depth() > 0 && !self.is_for_runtime() => {
                        return Err(Reason::Parameter.at(
                            *name_token,
                            format!("the variable `{name}` is a pointer that the host does not set, or that points to a pointer"),
                        ));
                    }
                    Variable { ty, name_token, full_name, bytes, span, .. } => {
                        self.warn_of_stored_pointers(ty, *name_token);
                        self.evaluates(name_token + 1..self.end_of_declarator(span.start, *name_token));
                        Added::Variable { cuda_name: full_name.clone(), bytes: *bytes }
                    }
                },
            };
            let (name, mut declaration) = match need {
                Need::Variable(number) if self.shared.copied.contains(&number) => {
                    let is_constant = program.variables[number].storage == Storage::Symbol
                        && self.shared.symbols == Space::Constant;
                    self.container_parameter(
                        number,
                        if is_constant { "__constant" } else { "__global const" },
                    )?
                }
                _ => self.added_parameter(need)?,
            };
            // No kernel may take a pointer to a pointer.
            if matches!(need, Need::Variable(number) if program.variables[number].ty.depth() > 0 && !self.shared.copied.contains(&number))
            {
                let address = self.temporary(&format!("{name}_address"));
                assembly.statements.push(code![format!("{declaration} = {address};")]);
                declaration = format!("{UNTYPED} {address}");
            }
            parameters.push(PortParameter {
                opencl_type: type_of(&declaration, &name),
                name,
                bytes: POINTER_BYTES,
                is_pointer: true,
                is_texture: false,
                is_large: false,
                added: Some(kind),
            });
            added.push(declaration);
        }
        for (parameter, declaration) in assembly.pointers {
            parameters.push(parameter);
            added.push(declaration);
        }
        around.before.splice(..0, locals.into_iter().chain(assembly.statements));
        around.before.splice(..0, self.make_room(function, kernel, &mut parameters, &mut own));
        let bounds = launch_bounds(source, self.opening(&function.span)..function.name_token);
        self.most_threads = self.most_threads.max(bounds.first().copied().unwrap_or(warps::LANES as u64));
        self.output.launch.block_threads = bounds.first().copied();
        let budget = register_budget(&bounds);
        self.output.notes.extend(budget.map(|most| Note::Registers { kernel: kernel.into(), most }));
        let mut words = vec!["__kernel".into(), "void".into()];
        // PoCL calls a kernel with such a struct at the wrong place on the stack.
        let is_misplaced = |parameter: &Variable| parameter.ty.record().is_some() && parameter.alignment > 8;
        if function.parameters.iter().any(|&number| is_misplaced(&program.variables[number])) {
            words.insert(0, "__attribute__((always_inline))".into());
        }
        let heading = self.heading(function, words, kernel);
        self.output.items.push(code![
            heading,
            self.parameter_list(function, body, None, own, added),
            self.braces(body, contents, around)
        ]);

        Ok(parameters)
    }

    /// Lets the largest structs come in buffers, until the rest fit any device. Gives the statements that fetch them.
    fn make_room(
        &mut self,
        function: &Function,
        kernel: &str,
        parameters: &mut [PortParameter],
        own: &mut [Pieces],
    ) -> Vec<Pieces> {
        let mut bytes: u64 = parameters.iter().map(|parameter| parameter.bytes.next_multiple_of(8)).sum();
        let mut largest_first = Vec::from_iter(0..own.len());
        largest_first.sort_by_key(|&position| std::cmp::Reverse(parameters[position].bytes));
        let mut fetches = Vec::new();
        for position in largest_first {
            let (parameter, variable) =
                (&mut parameters[position], &self.program.variables[function.parameters[position]]);
            if bytes <= MOST_PARAMETER_BYTES || variable.ty.record().is_none() || parameter.is_texture {
                break;
            }
            let (ty, name) = (parameter.opencl_type.trim(), &parameter.name);
            own[position] = Pieces::swap(variable.span.clone(), format!("cuda_large({ty}, {name})"));
            fetches.push(code![format!("cuda_fetch({ty}, {name});")]);
            self.output.notes.push(Note::Large { kernel: kernel.into(), parameter: name.clone() });
            self.definitions.insert(LARGE_PARAMETERS.into());
            bytes -= parameter.bytes.saturating_sub(POINTER_BYTES);
            parameter.is_large = true;
        }
        fetches
    }

    /// The runtime copies the host's bytes, so it cannot fill in what means something else on the device.
    fn require_passable(&self, variable: &Variable) -> Refusable<()> {
        let Variable { name, name_token, ty, storage, initialiser, .. } = variable;
        let why = if !self.is_for_runtime() || *storage == Storage::Shared {
            return Ok(());
        } else if self.leads_to_texture(ty) && !(*storage == Storage::Private && self.is_texture(ty)) {
            "holds a texture, which can only be an object that is a parameter of its own"
        } else if self.holds_pointer(ty) && initialiser.as_ref().is_some_and(has_address) {
            "starts with the address of another variable, which only a kernel or cudaMemcpyToSymbol can give it"
        } else {
            return Ok(());
        };
        Err(Reason::Parameter.at(*name_token, format!("`{name}` {why}")))
    }

    /// Threads along an axis that a kernel ignores all do the same. They leave at once, if nothing else notices that.
    /// Otherwise the port says that it cannot be launched with any.
    fn repeated_threads(&mut self, number: FunctionId, kernel: &str) -> Refusable<Option<Pieces>> {
        let found = &self.analysis.threads[&number];
        found.problem.clone().map_or(Ok(()), Err)?;
        let axes: String = "xyz"
            .chars()
            .zip(0..)
            .filter(|(_, bit)| found.repeating >> bit & 1 == 1)
            .map(|(axis, _)| axis)
            .collect();
        if axes.is_empty() {
            return Ok(None);
        } else if found.repeats_count || self.program.functions[number].facts.is_collective {
            self.output.launch.flat_axes.clone_from(&axes);
            self.output.notes.push(Note::Flat { kernel: kernel.into(), axes });
            return Ok(None);
        }
        let (name, definition) = warps::once_along(&axes);
        self.definitions.insert(definition);
        Ok(Some(code![format!("{name}();")]))
    }

    /// The name and declaration of the buffer that has all of a variable but its pointers.
    fn container_parameter(&mut self, number: VariableId, space: &str) -> Refusable<(String, String)> {
        let (Variable { ty, name_token, .. }, name) =
            (&self.program.variables[number], self.containers[&number].clone());
        let first = if let Shape::Array(element, _) = &ty.shape { element } else { ty };
        let declaration = self.plain_declaration(first, &format!("*{name}"), *name_token)?;
        Ok((name, format!("{space} {}", declaration.replace(" *", "* "))))
    }

    pub(super) fn warn_of_stored_pointers(&mut self, ty: &Type, at: usize) {
        if self.holds_pointer(ty) {
            self.warn(
                Reason::StoredPointer,
                at,
                "this memory holds pointers, so the device needs shared virtual memory",
            );
        }
    }

    /// Writes `portproof_initialise`, if any variable that has become a parameter has an initial value.
    pub(super) fn initialiser_kernel(&mut self) -> Refusable<()> {
        let (mut parameters, mut copies) = (Vec::new(), String::new());
        for (number, name) in self.globals.clone() {
            let variable = &self.program.variables[number];
            let is_blank = |value: &Node| {
                matches!(value.bare().kind, Kind::Fresh { .. }) && !self.has_initialisers(&variable.ty)
            };
            if !matches!(variable.storage, Storage::Device | Storage::Symbol)
                || variable.ty.depth() > 0
                || variable.initialiser.as_ref().is_none_or(is_blank)
            {
                continue;
            }
            let (initial, counter) =
                (self.names.claim(None, &[format!("{name}_initial")]), self.temporary("byte"));
            // OpenCL runs no constructor at file scope.
            let is_computed =
                variable.initialiser.iter().flat_map(Node::all).any(|part| part.callee().is_some());
            let (space, keyword) =
                if is_computed { (Space::Private, "") } else { (Space::Constant, "__constant ") };
            let definition = self.value_definition(number, &initial, space)?;
            match definition {
                Some(definition) if is_computed => {
                    copies += &format!("    {}\n", definition.plain(self.source).trim())
                }
                _ => self.output.items.extend(definition),
            }
            let (name, declaration) = if self.shared.copied.contains(&number) {
                self.container_parameter(number, "__global")?
            } else {
                let ty = super::declarations::passed(&variable.ty);
                (name.clone(), self.type_text(&ty, vec![Space::Global], &name, variable.name_token)?)
            };
            for listed in self.output.variables.iter_mut().filter(|listed| listed.name == name) {
                listed.initialiser_parameter = Some(parameters.len());
            }
            parameters.push(declaration);
            copies += &format!(
                "    for (ulong {counter} = 0; {counter} < sizeof({initial}); {counter}++)\n        \
                 ((__global uchar*){name})[{counter}] = (({keyword}uchar*)&{initial})[{counter}];\n"
            );
        }
        if !parameters.is_empty() {
            let comment = "// Gives the variables their initial values. Run it once, with one work-item, before any other kernel.";
            self.output.items.push(code![format!(
                "{comment}\n__kernel void {INITIALISER}({})\n{{\n{copies}}}",
                parameters.join(", ")
            )]);
        }
        Ok(())
    }
}
