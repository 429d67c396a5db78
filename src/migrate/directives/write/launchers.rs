//! The function that the host calls for a region. It holds the region's scalars, and launches its kernels.

use super::code::{Code, Side};
use super::kernels::fold_name;
use super::names::{Names, combine, identity};
use super::parameters::{AXES, Variant, Written, device_type};
use super::{braced, call, function};
use crate::base::digest;
use crate::migrate::directives::analysis::counted::Counted;
use crate::migrate::directives::analysis::flow::fate;
use crate::migrate::directives::plan::region::{Owner, PrivateSection, Region, Role};
use crate::migrate::directives::plan::steps::Steps;
use crate::migrate::directives::tree::{Id, Kind};
use crate::source::lexer::string_literal;

/// A parameter of a launcher.
pub(super) struct Input {
    /// In C++.
    pub ty: String,
    pub name: String,
    /// What the host's C passes.
    pub argument: String,
}

pub(super) fn inputs(region: &Region, names: &Names<'_>) -> Vec<Input> {
    let mut all = Vec::new();
    let mut add =
        |ty: &str, name: String, argument: String| all.push(Input { ty: ty.into(), name, argument });
    for (&id, role) in &region.roles {
        let (path, ty, host) = (&names.program.variables[id].path, names.ty(id), names.beside(id, "host"));
        match role {
            Role::Local => {}
            Role::Value if ty.number().is_some() => add(&names.spell(ty), names.of(id), path.clone()),
            Role::Value | Role::Loaded => add("const void *", host, format!("(const void *)&{path}")),
            Role::Stored => add("void *", host, format!("(void *)&{path}")),
            Role::ArrayRead | Role::ArrayWritten => {
                add("const void *", host, format!("(const void *){path}"))
            }
        }
        if region.flattened.contains(&id) && !ty.is_table() {
            let size = |subscripts: usize| format!("sizeof({path}{})", "[0]".repeat(subscripts));
            (1..ty.rank()).for_each(|axis| {
                add("long", names.stride(id, axis - 1), format!("{} / {}", size(axis), size(ty.rank())))
            });
        }
    }
    for section in &region.sections {
        let id = section.variable;
        add("long", names.beside(id, "start"), section.start.clone());
        add("long", names.beside(id, "length"), section.length.clone());
        if section.owner == Owner::RegionWithValues {
            add("const void *", names.beside(id, "host"), names.program.variables[id].path.clone());
        }
    }
    all
}

pub(super) fn launcher(name: &str, steps: &Steps<'_>, kernels: &[Written<'_>], names: &Names<'_>) -> String {
    let region = steps.region;
    let place = string_literal(&names.program.text.place(region.directive.span.start));
    let mut text = format!("loops::Region region({place});\n");
    text += &names.constants(
        region.body.names().filter(|&id| region.body.all().all(|node| node.kind != Kind::Declare(id))),
    );
    // Arrays come first, since a scalar is checked against them.
    let (arrays, scalars): (Vec<_>, Vec<_>) = region.roles.iter().partition(|(_, role)| role.is_array());
    text.extend(arrays.into_iter().chain(scalars).map(|(&id, &role)| entry(id, role, region, names)));
    text.extend(region.sections.iter().map(|section| private_section(section, &place, names)));
    let mut exit = String::new();
    for &(operator, id) in &region.reductions {
        let (name, before) = (names.of(id), names.beside(id, "before"));
        let (ty, start) = (names.ty(id), identity(operator, names.ty(id)));
        let taken = format!("std::exchange({name}, {start})");
        // The watch adds to the value so far, as the serial program does.
        let value =
            if operator.rounds(ty) { format!("loops::is_watching() ? {start} : {taken}") } else { taken };
        text += &format!("const {} = {value};\n", names.declare(ty, &before));
        exit += &combine(operator, &name, &before);
    }

    let mut code = Code::new(&region.body, names, Side::Launcher, Some(steps));
    let launches: Vec<_> =
        kernels.iter().map(|written| (written.kernel.node.span.clone(), written.launch(&code))).collect();
    code.replaced.extend(launches);
    text += &code.statement(&region.body);
    text += &exit;
    for (&id, _) in region.roles.iter().filter(|(_, role)| **role == Role::Stored) {
        let is_counter =
            region.body.all().any(|node| Counted::of(node, names.program).is_ok_and(|it| it.counter == id));
        text += &format!(
            "region.store({}, {}, {}, loops::Result::{});\n",
            string_literal(&names.program.variables[id].path),
            names.beside(id, "host"),
            names.of(id),
            if is_counter { "kCounter" } else { "kValue" }
        );
    }
    if region.is_awaited {
        text += "region.wait();\n";
    }
    let parameters: Vec<String> = inputs(region, names)
        .iter()
        .map(|input| format!("{} {}", input.ty, input.name).replace("* ", "*"))
        .collect();
    function(&format!("extern \"C\" void {name}"), &parameters, &text)
}

/// Declares the region's side of one of the host's variables.
fn entry(id: Id, role: Role, region: &Region, names: &Names<'_>) -> String {
    let (name, host, ty) = (names.of(id), names.beside(id, "host"), names.ty(id));
    let (path, spelt) = (string_literal(&names.program.variables[id].path), names.spell(ty));
    let access = match role {
        Role::Stored if fate(&region.body, id).read().is_some() => "loops::Access::kUpdate",
        Role::Stored | Role::ArrayWritten => "loops::Access::kWrite",
        _ => "loops::Access::kRead",
    };
    let pointer = device_type(id, region, names);
    let start = format!("{} = ({})", names.declare(&pointer, &name), names.spell(&pointer));
    match role {
        Role::Local => names.unset(id),
        Role::Value if ty.number().is_some() => String::new(),
        Role::Value => format!("{spelt} {name} = *(const {spelt} *){host};\n"),
        Role::Loaded | Role::Stored => {
            format!("{spelt} {name} = region.load<{spelt}>({path}, {host}, {access});\n")
        }
        _ if !ty.is_table() => format!("{start}region.array({path}, {host}, {access});\n"),
        _ if !region.flattened.contains(&id) => {
            format!("{start}region.array({path}, {host}, {access}, {});\n", ty.rank())
        }
        _ => {
            let all = names.beside(id, "strides");
            let rows = if region.has_fixed_rows { "kFixed" } else { "kMayMove" };
            let strides = Vec::from_iter(
                (0..ty.rank() - 1).map(|axis| format!("{} = {all}[{axis}]", names.stride(id, axis))),
            );
            format!(
                "long {all}[{}];\n{start}region.block({path}, {host}, {}, {all}, loops::Rows::{rows});\nconst long {};\n",
                strides.len(),
                ty.rank(),
                strides.join(", ")
            )
        }
    }
}

fn element_of(id: Id, names: &Names<'_>) -> String {
    names.ty(id).element().map(|element| names.spell(element)).unwrap_or_default()
}

fn private_section(section: &PrivateSection, place: &str, names: &Names<'_>) -> String {
    let id = section.variable;
    let [start, length, end, own, host] =
        ["start", "length", "end", "own", "host"].map(|role| names.beside(id, role));
    let mut text = format!("const long {end} = loops::section_end({place}, {start}, {length});\n");
    if section.owner != Owner::Loop {
        text += &format!("loops::Buffer<{}> {own}({end});\n", element_of(id, names));
        text += &format!("{} = {own}.data();\n", names.declare(&names.ty(id).decayed(), &names.of(id)));
    }
    if section.owner == Owner::RegionWithValues {
        text += &format!("{own}.put({host}, {start}, {length});\n");
    }
    text
}

impl Written<'_> {
    fn place(&self) -> String {
        string_literal(&self.names.program.text.place(self.kernel.node.span.start))
    }

    /// The launcher's statement for this kernel.
    fn launch(&self, code: &Code<'_>) -> String {
        let (names, variables) = (self.names, &self.kernel.variables);
        let list = |arrays: Vec<&Id>| {
            format!("{{{}}}", arrays.into_iter().map(|&id| names.of(id)).collect::<Vec<_>>().join(", "))
        };
        let (written, read) = variables.arrays.iter().partition(|id| variables.written_arrays.contains(id));
        let mut text = self.description()
            + format!("loops::Work work = {{{{}}, {{}}, {{}}, {}, {}}};\n", list(written), list(read))
                .as_str();
        let (mut outer, mut finals) = (None, String::new());
        for (axis, counted) in self.axes().rev() {
            // The bounds of a loop that is never reached may have no value.
            let (is_reached, letter) = (outer.map(|outer| format!("work.{outer}.count")), AXES[axis]);
            text += &match &is_reached {
                None => format!("work.{letter} = {};\n", self.axis(code, counted)),
                Some(count) => {
                    format!("work.{letter} = {count} ? {} : loops::kEmpty;\n", self.axis(code, counted))
                }
            };
            if variables.final_counters.contains(&counted.counter) {
                let condition = is_reached.map(|count| format!("if ({count}) ")).unwrap_or_default();
                finals += &format!("{condition}{} = work.{letter}.end();\n", names.of(counted.counter));
            }
            outer = Some(letter);
        }
        text += &self.assumptions_test(code);
        if !self.kernel.stencils.is_empty() {
            text += &self.room_test(code);
        }
        for &id in &variables.scratch {
            text += &format!(
                "work.private_bytes += {} * sizeof({});\n",
                names.beside(id, "end"),
                element_of(id, names)
            );
        }
        let run = braced("region.run(nest, work, [&](const loops::Launch &launch)", &self.one_launch());
        braced("", &format!("{text}{});\n{finals}", run.trim_end()))
    }

    fn description(&self) -> String {
        let flag = |variant: Variant| format!("loops::k{variant:?}");
        let triple = |[x, y, z]: [u32; 3]| format!("{{{x}, {y}, {z}}}");
        let text: String = self.variants().into_iter().map(|variant| self.definition(variant)).collect();
        let [width, height] = self.halo().map(|reach| reach.end() - reach.start());
        let cell_bytes: u64 =
            self.staged().filter_map(|it| Some(self.names.ty(it.array).innermost().number()?.bytes)).sum();
        let fields = [
            self.place(),
            format!("\"{}\"", &digest::of_bytes(text.as_bytes())[..16]),
            self.kernel.nest.len().to_string(),
            self.variants().into_iter().map(flag).collect::<Vec<_>>().join(" | "),
            format!("{{{}, {}, {}}}", flag(self.default_variant()), triple(self.threads), triple(self.chunk)),
            format!(
                "loops::Overlap::{}",
                if self.kernel.needs_apart { "kRunsInOrder" } else { "kIsAllowed" }
            ),
            self.kernel.is_automatic().to_string(),
            self.kernel.is_tunable(self.names.program).to_string(),
            self.kernel.reorders(self.names.program).to_string(),
            format!("{{{width}, {height}}}"),
            cell_bytes.to_string(),
        ];
        format!(
            "static const loops::Nest nest = {{{},\n        {}}};\n",
            fields[..4].join(", "),
            fields[4..].join(", ")
        )
    }

    fn axis(&self, code: &Code<'_>, counted: &Counted<'_>) -> String {
        let relation = match counted.relation {
            "<" => "kLess",
            "<=" => "kLessOrEqual",
            ">" => "kGreater",
            _ => "kGreaterOrEqual",
        };
        let (ty, compared) = (self.names.ty(counted.counter), &counted.bound.ty);
        let mut first = code.converted(counted.first, ty);
        if compared != ty {
            first = format!("({})({first})", self.names.spell(compared));
        }
        let size = counted.step.map_or("1".into(), |step| format!("(long)({})", code.expression(step)));
        let step = format!("{}{size}", if counted.subtracts { "-" } else { "" });
        let (place, bound) = (self.place(), code.converted(counted.bound, compared));
        let axis = format!("loops::axis({place}, {first}, loops::{relation}, {bound}, {step})");
        match ty.integer_range() {
            Some(range) if ty.can_wrap() => {
                format!("loops::unwrapped({place}, {axis}, {}, {})", range.start(), range.end())
            }
            _ => axis,
        }
    }

    /// The body of the function that the runtime calls with a grid.
    fn one_launch(&self) -> String {
        let (names, variables) = (self.names, &self.kernel.variables);
        let (mut before, mut after) = (String::new(), String::new());
        for &id in variables.lasts.iter().chain(&variables.cells) {
            let (name, cell) = (names.of(id), names.beside(id, "cell"));
            before += &format!("loops::Buffer<{}> {cell}(1);\n", names.spell(names.ty(id)));
            before.extend(variables.cells.contains(&id).then(|| format!("{cell}.put(&{name}, 0, 1);\n")));
            after += &format!("{name} = *{cell}.get(1);\n");
        }
        for &id in &variables.scratch {
            let [copies, end] = ["copies", "end"].map(|role| names.beside(id, role));
            before += &format!(
                "loops::Buffer<{}> {copies}(launch.all_threads() * {end});\n",
                element_of(id, names)
            );
        }
        for &(operator, id) in &variables.reductions {
            let (parts, ty) = (names.beside(id, "parts"), names.spell(names.ty(id)));
            before += &format!("loops::Buffer<{ty}> {parts}(launch.all_threads());\n");
            let fold = format!(
                "{}<<<loops::kFolded / 64, 64>>>({parts}.data(), launch.all_threads(), loops::kFolded);\n",
                fold_name(operator, &ty)
            );
            after += &braced("if (launch.all_threads() > loops::kFolded)", &fold);
            let each = braced(
                "for (int element = 0; element < launch.folded(); element++)",
                &combine(operator, &names.of(id), "partials[element]"),
            );
            after +=
                &braced("", &format!("const {ty} *const partials = {parts}.get(launch.folded());\n{each}"));
        }

        let start = |variant: Variant| {
            let grid = match variant {
                Variant::Watched => "",
                Variant::Shared => "<<<launch.grid, launch.block, launch.shared_bytes>>>",
                _ => "<<<launch.grid, launch.block>>>",
            };
            let arguments =
                Vec::from_iter(self.parameters(variant).into_iter().map(|parameter| parameter.argument));
            braced(
                &format!("if (launch.variant == loops::k{variant:?})"),
                &(call(&(self.function_name(variant) + grid), &arguments) + ";\n"),
            )
        };
        before
            + self.variants().into_iter().chain([Variant::Watched]).map(start).collect::<String>().as_str()
            + after.as_str()
    }
}
