"""Bitsliced C99: ``void name(word out[M], const word in[N])``, with one word for each bit."""

import re

from gatewright.formats.circuits.names import EXPRESSIONS, assignments, combinational, gate_lines, summary
from gatewright.model.circuit.design import Design
from gatewright.model.circuit.gates import Circuit, Op

_EXPRESSIONS = {**EXPRESSIONS, Op.ZERO: "0", Op.ONE: "~(GATEWRIGHT_WORD)0"}
_THREE_INPUTS = "GATEWRIGHT_LUT3({:#04x}, {}, {}, {})"
_LUT3_MACRO = """
/* GATEWRIGHT_LUT3(t, a, b, c) is bit 4a + 2b + c of t. That is one instruction
 * for a word of 64 bytes with AVX-512, and for a word of 4 bytes on a CUDA device. */
#ifndef GATEWRIGHT_LUT3
#define GATEWRIGHT_OF1(t, c) ((t) & 1 ? ((t) & 2 ? ~((c) ^ (c)) : ~(c)) : ((t) & 2 ? (c) : (c) ^ (c)))
#define GATEWRIGHT_OF2(t, b, c) (GATEWRIGHT_OF1(t, c) ^ ((b) & GATEWRIGHT_OF1((t) ^ (t) >> 2, c)))
#define GATEWRIGHT_OF3(t, a, b, c) (GATEWRIGHT_OF2(t, b, c) ^ ((a) & GATEWRIGHT_OF2((t) ^ (t) >> 4, b, c)))
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 500
template <int t> static __device__ inline uint32_t gatewright_lop3(uint32_t a, uint32_t b, uint32_t c)
{
    asm("lop3.b32 %0, %1, %2, %3, %4;" : "=r"(a) : "r"(a), "r"(b), "r"(c), "n"(t));
    return a;
}
#define GATEWRIGHT_LUT3(t, a, b, c) \\
    (sizeof(a) == 4 ? (GATEWRIGHT_WORD)gatewright_lop3<t>(a, b, c) : GATEWRIGHT_OF3(t, a, b, c))
#elif defined(__AVX512F__) && !defined(__CUDACC__)
#include <immintrin.h>
union gatewright_lanes { GATEWRIGHT_WORD word; __m512i vector; };
static inline __m512i gatewright_vector(GATEWRIGHT_WORD word)
{
    union gatewright_lanes lanes = {word};
    return lanes.vector;
}
static inline GATEWRIGHT_WORD gatewright_word(__m512i vector)
{
    union gatewright_lanes lanes;
    lanes.vector = vector;
    return lanes.word;
}
#define GATEWRIGHT_LUT3(t, a, b, c) (sizeof(a) != 64 ? GATEWRIGHT_OF3(t, a, b, c) : gatewright_word( \\
    _mm512_ternarylogic_epi32(gatewright_vector(a), gatewright_vector(b), gatewright_vector(c), t)))
#else
#define GATEWRIGHT_LUT3(t, a, b, c) GATEWRIGHT_OF3(t, a, b, c)
#endif
#endif

#ifdef __CUDACC__
__host__ __device__
#endif"""
# Keywords of C and C++, what <stdint.h> defines, and the library functions that compilers know.
_RESERVED = re.compile(
    r"""_.*|\d.*|.*_t|U?INT.*_(MAX|MIN|C|WIDTH)|(SIZE|PTRDIFF|WCHAR|WINT|SIG_ATOMIC)_.*|(?i:gatewright_.*)|main
    |alignas|alignof|asm|auto|bool|break|case|char|const|constexpr|continue|default|do|double|else|enum|extern
    |false|float|for|goto|if|inline|int|linux|long|nullptr|register|restrict|return|short|signed|sizeof|static
    |static_assert|struct|switch|thread_local|true|typedef|typeof|typeof_unqual|union|unix|unsigned|void
    |and|bitand|bitor|catch|class|co_(await|return|yield)|compl|concept|const(eval|init)|decltype|delete
    |(const|dynamic|reinterpret|static)_cast|explicit|export|friend|mutable|namespace|new|noexcept|not
    |operator|or|private|protected|public|requires|std|template|this|throw|try|typeid|typename|using|virtual
    |xor|(and|not|or|xor)_eq|volatile|while|abort|exit|free|fork|exec[lv][ep]?|r?index|([mc]|re|aligned_)alloc|alloca|rand|random
    |mem(cpy|set|cmp|move|chr)|b(cmp|copy|zero)|st[rp]n?(cpy|cmp|casecmp|len|cat|dup|r?chr|str|c?spn|pbrk)
    |v?(f|s|sn)?(print|scan)f|f?put[sc]|putchar|fwrite|ffs(ll?)?|(l|ll|imax)abs
    |(is|to)w?(alnum|alpha|ascii|blank|cntrl|x?digit|graph|lower|print|punct|space|upper)
    |(c?(abs|exp|log|log10|pow|sqrt|a?(sin|cos|tan)h?)|atan2|sincos|exp(2|10|m1)|log(2|1p|b)|l?l?(round|rint)
      |floor|ceil|trunc|cbrt|[lt]?gamma|[jy][01n]|erfc?|f(abs|dim|ma|max|min|mod)|hypot|(fr|ld)exp|modf|nan
      |isnan|isinf|finite|remainder|remquo|drem|copysign|scalbl?n?|significand|conj|c(arg|imag|proj|real)
     )[fl]?""",
    re.VERBOSE,
)


def c_identifier(name: str) -> str:
    """The name as that of a C function."""
    cleaned = re.sub(r"\W", "_", name, flags=re.ASCII)
    return f"circuit_{cleaned}_" if not cleaned or _RESERVED.fullmatch(cleaned) else cleaned


def write_c(circuit: Circuit | Design) -> str:
    circuit = combinational(circuit, "C").pruned()
    read = {*circuit.outputs, *circuit.columns.lefts, *circuit.columns.rights}
    read.update(*(operands for cell, operands in circuit.cells.values() if not cell.name))
    names = [*(f"x{i}" for i in range(circuit.input_count)), *(f"t{i}" for i in range(len(circuit.gates)))]
    body = [f"const GATEWRIGHT_WORD x{i} = in[{i}];" for i in range(circuit.input_count) if i in read]
    body = body or ["(void)in;"]
    lines = assignments("const GATEWRIGHT_WORD {} = {};", _EXPRESSIONS, _THREE_INPUTS)
    body += gate_lines(circuit, names, *lines).values()
    body += [f"out[{i}] = {names[wire]};" for i, wire in enumerate(circuit.outputs)]
    statements = "\n    ".join(body)
    macro = _LUT3_MACRO if "LUT3" in statements else ""
    given = f"in[{circuit.input_count}]" if circuit.input_count else "*in"
    return f"""\
/* {summary(circuit)}
 * in[i] and out[i] hold bit i, and each bit of a word is a lane of its own.
 * in has {circuit.input_count} words and out has {len(circuit.outputs)}. They may be the same array. */
#include <stdint.h>

#ifndef GATEWRIGHT_WORD
#define GATEWRIGHT_WORD uint32_t
#endif
{macro}
void {c_identifier(circuit.name)}(GATEWRIGHT_WORD out[{len(circuit.outputs)}], const GATEWRIGHT_WORD {given})
{{
    {statements}
}}
"""
