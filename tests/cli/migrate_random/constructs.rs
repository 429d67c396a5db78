//! Random statements for what nvcc and OpenCL compilers read differently, and for the C++ that has to be lowered.

use super::expressions::*;
use super::kernels::{Context, FIRST_GPU_SEED, Generator, Level};

const INTRINSICS: [&str; 8] =
    ["__vadd4", "__vsubss2", "__vmaxu4", "__vabsdiffs2", "__vavgs4", "__vcmplts2", "__vsadu4", "__vhaddu2"];
const INSTRUCTIONS: [&str; 7] = [
    "bfe.u32 %0, %1, 5, 9",
    "bfe.s32 %0, %1, %2, 7",
    "bfi.b32 %0, %1, %2, 3, 12",
    "lop3.b32 %0, %1, %2, 0x5a5a0ff0, 0xca",
    "prmt.b32 %0, %1, %2, %1",
    "shf.l.wrap.b32 %0, %1, %2, %2",
    "add.cc.u32 %0, %1, %2; addc.u32 %0, %0, 3",
];

impl Generator {
    fn word(&mut self) -> String {
        self.integer(2, Level::Thread).cast(UNSIGNED).text
    }

    pub fn construct(&mut self, context: Context) {
        let (name, a, b) = (self.fresh("c"), self.word(), self.word());
        let kinds = if self.seed >= FIRST_GPU_SEED { 18 } else { 13 };
        let text = match self.below(kinds) {
            0 | 1 => self.through_another_type(&a, &b),
            2 => format!(
                "float4 {name} = make_float4(1, 2, 3, 4); (&{name}.x)[{a} % 4] = {b}; note(hash, {name}.y + {name}.w);"
            ),
            3 => format!(
                "Overlay {name}, copy_{name}; {name}.words[0] = {a}; {name}.words[1] = {b}; \
                 copy_{name} = {name}; note(hash, copy_{name}.words[0]); note(hash, copy_{name}.padded.value);"
            ),
            4 => {
                let (field, operator) =
                    (self.pick(&["low", "middle", "flag", "wide"]), self.pick(&["", "+", "^", "*"]));
                format!(
                    "Bits {name} = {{3, -9, true, 77}}; note(hash, {name}.{field} {operator}= {a}); {name}.wide -= {b}; \
                     note(hash, {name}.low + {name}.middle + {name}.flag); note(hash, {name}.wide + 0ULL);"
                )
            }
            5 => format!(
                "Packed {name}[2] = {{{{1, {a}, 2}}, {{3, {b}, 4}}}}; note(hash, {name}[hash & 1].value + {name}[1].last);"
            ),
            6 => format!(
                "unsigned {name} = {a}, other_{name} = 5; ({b} & 1 ? {name} : other_{name}) += 9; note(hash, both({name}, other_{name}));"
            ),
            7 => format!("note(hash, ({{ unsigned {name} = {a}; {name} * {name} + {b}; }}));"),
            8 => {
                let operator = self.pick(&["+", "-", "*", "/", "%", ">>"]);
                format!(
                    "unsigned __int128 {name} = ((unsigned __int128)hash << 50 | {a}) {operator} ({b} % 100 + 1); \
                     note(hash, (unsigned long long)({name} >> 64) ^ (unsigned long long){name});"
                )
            }
            9 => format!("note(hash, {}({a}, {b}));", self.pick(&INTRINSICS)),
            10 => format!(
                "unsigned {name}, first_{name} = {a}, second_{name} = {b}; \
                 asm(\"{};\" : \"=r\"({name}) : \"r\"(first_{name}), \"r\"(second_{name})); note(hash, {name});",
                self.pick(&INSTRUCTIONS)
            ),
            11 if context.depth > 0 => {
                self.line("{");
                self.line(format!("Scope {name}{{hash, (int){a}}};"));
                self.block(Context { depth: context.depth - 1, ..context });
                "}".into()
            }
            11 | 12 => format!("if ({a} & 1) goto {name}; note(hash, {b}); {name}: note(hash, 2);"),
            13 | 14 => self.in_order(&name, &a),
            _ if context.level == Level::Block && context.returns.is_some() => self.in_step(&a),
            _ => self.in_order(&name, &a),
        };
        self.line(text);
    }

    fn through_another_type(&mut self, a: &str, b: &str) -> String {
        let place = self.pick(&self.places(None));
        let (text, parts) = (&place.text, place.ty.bits / 16);
        match place.ty {
            // No NaN is made or read, since a GPU has its own.
            FLOAT => format!("*(unsigned*)&{text} = 0x40000000 | {a} >> 8; note(hash, {text});"),
            DOUBLE => format!("note(hash, overwritten(&{text}, (unsigned*)&{text}, {a}));"),
            _ if parts > 1 => {
                format!("note(hash, overwritten(&{text}, (short*)&{text} + {a} % {parts}, (short){b}));")
            }
            _ => format!("note(hash, {a});"),
        }
    }

    fn in_order(&mut self, name: &str, first: &str) -> String {
        let statement = self.pick(&[
            "cells[count % 4] = pair_from(count);",
            "cells[count++ % 4].a = count;",
            "cells[bump(count) % 4].b += count;",
            "note(hash, count << bump(count) % 8);",
            "note(hash, both(bump(count), bump(count)));",
            "cells[1] = Pair{count++, bump(count)};",
        ]);
        let cells = "note(hash, both(cells[0].a, cells[1].b)); note(hash, both(cells[2].a + cells[1].a, cells[3].b));";
        format!(
            "unsigned {name} = {first}; {{ unsigned count = {name}; Pair cells[4] = {{}}; {statement} {cells} }}"
        )
    }

    fn in_step(&mut self, value: &str) -> String {
        let statement = self.pick(&[
            "lanes[threadIdx.x / 4 * 4] += n;",
            "lanes[threadIdx.x] += lanes[threadIdx.x ^ 1];",
            "for (int step = blockDim.x / 4; step > 0; step /= 2) if (threadIdx.x % 32 < step) lanes[threadIdx.x] += lanes[threadIdx.x + step];",
        ]);
        format!(
            "lanes[threadIdx.x] = {value}; __syncthreads(); {statement} __syncthreads(); note(hash, lanes[threadIdx.x]); __syncthreads();"
        )
    }
}
