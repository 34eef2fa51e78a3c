// See x86.rs, which fills in the words in braces.

.macro keep registers:vararg
    .irp register, \registers
        push \register
        .cfi_adjust_cfa_offset 8
    .endr
.endm

.macro give_back registers:vararg
    .irp register, \registers
        pop \register
        .cfi_adjust_cfa_offset -8
    .endr
.endm

// Takes the thread's state, at fs:rsi, if the quick forms apply.
.macro admit otherwise
    mov rsi, [rip + {distance}]
    mov eax, [rip + {gate}]
    test rsi, rsi
    jz \otherwise
    cmp eax, fs:[rsi + {ENTRY}]
    jne \otherwise
    mov qword ptr fs:[rsi + {ENTRY}], {BUSY}
.endm

.macro release
    mov eax, fs:[rsi + {QUICK}]
    mov fs:[rsi + {ENTRY}], rax
.endm

// Appends a short record that lacks only its ticks. It changes rax, rdx and `used`.
.macro append record, used, otherwise
    cmp qword ptr fs:[rsi + {USED}], {WORDS}
    jae \otherwise
    rdtsc
    cmp edx, fs:[rsi + {HIGH}]
    jne \otherwise
    shl rax, 32
    add rax, \record
    mov \used, fs:[rsi + {USED}]
    mov rdx, fs:[rsi + {CHUNK}]
    mov [rdx + 8 * \used + {FIRST_WORD}], rax
    prefetchw [rdx + 8 * \used + 512]
    inc \used
    mov [rdx + {COMMITTED}], \used
    mov fs:[rsi + {USED}], \used
.endm

// Makes a frame in which compiled code can be called. That could not be unwound at any instruction, so an asynchronous
// cancellation has to wait. [rbp - 88] is free.
.macro save_all
    keep rbp
    .cfi_rel_offset rbp, 0
    mov rbp, rsp
    .cfi_def_cfa_register rbp
    .irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
        push \register
    .endr
    sub rsp, 16
    sub rsp, [rip + {state_bytes}]
    and rsp, -64
    xor edx, edx
    .irp offset, 512, 520, 528, 536, 544, 552, 560, 568
        mov [rsp + \offset], rdx
    .endr
    mov eax, [rip + {state_parts}]
    xsave64 [rsp]
    ldmxcsr [rip + {usual_rounding}]
    xor edi, edi
    lea rsi, [rbp - 80]
    call [rip + pthread_setcanceltype@GOTPCREL]
.endm

.macro restore_state
    mov edi, [rbp - 80]
    test edi, edi
    jz 2f
    lea rsi, [rbp - 80]
    call [rip + pthread_setcanceltype@GOTPCREL]
2:  xor edx, edx
    mov eax, [rip + {state_parts}]
    xrstor64 [rsp]
.endm

// It keeps the flags.
.macro restore_registers above
    lea rsp, [rbp - 72]
    .irp register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax, rbp
        pop \register
    .endr
    .cfi_def_cfa rsp, \above
    .cfi_restore rbp
.endm

.macro function name
    .globl \name
    .hidden \name
    .type \name, @function
    .p2align 5
\name:
    .cfi_startproc
.endm

.macro end name
    .cfi_endproc
    .size \name, . - \name
.endm

.pushsection .text.omnitrace_patched, "ax", @progbits

// The stack has the function's record and its return address. With six more words, those are at 48 and 56, and the frame
// ends at 64.
function omnitrace_enter_patched
    .cfi_def_cfa_offset 16
    endbr64
    keep rax, rcx, rdx, rsi, rdi, r8
    admit .Lnot_admitted
    // rcx becomes the stub, rdi the innermost region, and r8 the end of the frame.
    mov rdx, [rsp + 56]
    lea r8, [rip + {index}]
    mov eax, edx
.Lprobe:
    and eax, {INDEX_MASK}
    mov edi, [r8 + rax]
    lea rcx, [rip + omnitrace_return_stubs]
    add rcx, rdi
    cmp rdx, [rcx + {POOL_BYTES}]
    jne .Lanother_stub
    mov rdi, fs:[rsi + {TOP}]
    lea r8, [rsp + 64]
    cmp r8, [rdi + {FRAME_END}]
    jae .Lperhaps_left
.Lbegin:
    cmp rdi, fs:[rsi + {LAST}]
    je .Ldecline_entry
    mov rax, fs:[rsi + {SERIAL}]
    add rax, {SERIAL_STEP}
    imul edx, eax, {SPREAD}
    cmp edx, [rip + {timed_below}]
    jb .Ldecline_entry
    add rdi, {OPEN_BYTES}
    mov [rdi + {FRAME_END}], r8
    mov r8, [rsp + 48]
    mov r8, [r8 + {ITS_NAME}]
    test r8, r8
    jz .Ldecline_entry
    mov fs:[rsi + {SERIAL}], rax
    mov [rdi + {TOKEN}], rax
    mov [rdi + {CALL}], rax
    mov [rdi + {NAME}], r8
    append [r8+{BEGIN}], r8, .Ldecline_entry
    mov fs:[rsi + {TOP}], rdi
    release
    mov rax, [rsp + 48]
    mov rax, [rax + {MOVED}]
    mov [rsp + 48], rax
    test rcx, rcx
    jz .Lwithout_stub
    mov [rsp + 56], rcx
    give_back r8, rdi, rsi, rdx, rcx, rax
    add rsp, 16
    .cfi_def_cfa_offset 0
    jmp [rsp - 8]
    .cfi_def_cfa_offset 64

.Lperhaps_left:
    // Only a call's frame counts.
    mov rax, [rdi + {TOKEN}]
    xor rax, [rdi + {CALL}]
    cmp rax, {SERIAL_STEP}
    jae .Lbegin
    jmp .Ldecline_entry

.Lanother_stub:
    add eax, 4
    test edi, edi
    jnz .Lprobe
    // There is none. If the return address is a stub itself, this is a tail call, inside the innermost.
    sub rdx, rcx
    cmp rdx, {POOL_BYTES}
    jae .Ldecline_entry
    mov rdi, fs:[rsi + {TOP}]
    mov rax, [rdi + {TOKEN}]
    xor rax, [rdi + {CALL}]
    cmp rax, {SERIAL_STEP}
    jae .Ldecline_entry
    mov r8, [rdi + {FRAME_END}]
    lea rax, [rsp + 64]
    sub rax, r8
    cmp rax, {MOST_TAIL_CALLS}
    jae .Ldecline_entry
    dec r8
    xor ecx, ecx
    jmp .Lbegin

.Lnot_admitted:
    test eax, eax
    jnz .Lgeneral_entry
    // Nothing is recorded.
    mov rax, [rsp + 48]
    mov rax, [rax + {MOVED}]
    mov [rsp + 48], rax
.Lwithout_stub:
    give_back r8, rdi, rsi, rdx, rcx, rax
    add rsp, 8
    .cfi_def_cfa_offset 8
    jmp [rsp - 8]
    .cfi_def_cfa_offset 64

.Ldecline_entry:
    release
.Lgeneral_entry:
    give_back r8, rdi, rsi, rdx, rcx, rax
    jmp omnitrace_enter_patched_generally
end omnitrace_enter_patched

function omnitrace_enter_patched_generally
    .cfi_def_cfa_offset 16
    endbr64
    save_all
    mov rdi, [rbp + 8]
    mov rsi, [rbp + 16]
    lea rdx, [rbp + 24]
    call {enter}
    mov [rbp - 88], rax
    restore_state
    mov rax, [rbp + 8]
    mov rax, [rax + {MOVED}]
    mov [rbp + 8], rax
    mov rax, [rbp - 88]
    test rax, rax
    jz 2f
    mov [rbp + 16], rax
2:  restore_registers 16
    jz 3f
    add rsp, 16
    .cfi_def_cfa_offset 0
    jmp [rsp - 8]
    .cfi_def_cfa_offset 16
3:  add rsp, 8
    .cfi_def_cfa_offset 8
    jmp [rsp - 8]
end omnitrace_enter_patched_generally

// A stub has pushed the original return address. With six more words, the frame ends at 56.
function omnitrace_leave_patched
    keep rax, rcx, rdx, rsi, rdi, r8
    admit .Lgeneral_exit
    mov rdi, fs:[rsi + {TOP}]
.Lend:
    mov rax, [rdi + {TOKEN}]
    cmp rax, [rdi + {CALL}]
    jne .Ldecline_exit
    cmp al, {RECORDED}
    jne .Ldecline_exit
    // rcx becomes the number of calls that have led to this one by jumps.
    lea rcx, [rsp + 56]
    sub rcx, [rdi + {FRAME_END}]
    cmp rcx, {MOST_TAIL_CALLS}
    ja .Ldecline_exit
    append {END}, r8, .Ldecline_exit
    sub rdi, {OPEN_BYTES}
    mov fs:[rsi + {TOP}], rdi
    test ecx, ecx
    jnz .Lend
    release
    give_back r8, rdi, rsi, rdx, rcx, rax
    ret
    .cfi_def_cfa_offset 56

.Ldecline_exit:
    release
.Lgeneral_exit:
    give_back r8, rdi, rsi, rdx, rcx, rax
    save_all
    lea rdi, [rbp + 16]
    call {leave}
    restore_state
    restore_registers 8
    ret
end omnitrace_leave_patched

.popsection

// DWARF's expressions: the instruction pointer, and whether a stub is there. It is not once the personality has taken the stub out.
.macro instruction_pointer
    .cfi_escape 0x80, 0
.endm
.macro is_in_stub
    instruction_pointer
    .cfi_escape 0x09, 0xf0, 0x1a, 0x06, 0x0e
    .irp shift, 0, 8, 16, 24, 32, 40, 48, 56
        .cfi_escape ({STUB_START} >> \shift) & 0xff
    .endr
    .cfi_escape 0x29
.endm

.pushsection .bss.omnitrace_return_stubs, "aw", @nobits
.globl omnitrace_return_stubs
.hidden omnitrace_return_stubs
.type omnitrace_return_stubs, @object
.balign 4096
omnitrace_return_stubs:
    .cfi_startproc
    .cfi_personality 0x1b, {personality}
    // The frame ends at rsp + (is_in_stub & (rip & 15) >= PUSHED_FROM) << 3.
    .cfi_escape 0x0f, 28
    is_in_stub
    instruction_pointer
    .cfi_escape 0x3f, 0x1a, 0x30 + {PUSHED_FROM}, 0x2a, 0x1a, 0x33, 0x24, 0x77, 0, 0x22
    // The return address is rip if !is_in_stub, and else *((rip & -16) + POOL_BYTES).
    .cfi_escape 0x16, 16, 33
    instruction_pointer
    is_in_stub
    .cfi_escape 0x30, 0x29, 0x28, 10, 0
    .cfi_escape 0x09, 0xf0, 0x1a, 0x0c, 0, 0, {POOL_BYTES} >> 16, 0, 0x22, 0x06
    .skip {POOL_BYTES}
    .cfi_endproc
    .skip {POOL_BYTES}
.size omnitrace_return_stubs, . - omnitrace_return_stubs
.popsection
