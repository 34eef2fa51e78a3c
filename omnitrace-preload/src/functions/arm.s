// See arm.rs, which fills in the words in braces.

.arch_extension sve

.macro registers two
    \two x0, x1, [x29, 16]
    \two x2, x3, [x29, 32]
    \two x4, x5, [x29, 48]
    \two x6, x7, [x29, 64]
    \two x8, x9, [x29, 80]
    \two x10, x11, [x29, 96]
    \two x12, x13, [x29, 112]
    \two x14, x15, [x29, 128]
    \two x16, x18, [x29, 144]
.endm

// Writing to a vector register clears the rest of SVE's, so those are saved whole.
.macro vectors one
    adrp x9, {has_sve}
    ldrb w9, [x9, :lo12:{has_sve}]
    cbz w9, 2f
    .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
        \one p\n, [sp, \n, mul vl]
    .endr
    .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
        \one z\n, [sp, #(\n + 2), mul vl]
    .endr
    b 3f
2:  .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
        \one q\n, [sp, #(16 * \n)]
    .endr
3:
.endm

// Makes a frame in which compiled code can be called. That could not be unwound at any instruction, so an asynchronous
// cancellation has to wait.
.macro save_all above
    stp x29, x30, [sp, -176]!
    mov x29, sp
    .cfi_def_cfa x29, 176 + \above
    .cfi_offset x29, -176 - \above
    .cfi_offset x30, -168 - \above
    registers stp
    mrs x9, fpsr
    str x9, [x29, 160]
    adrp x9, {has_sve}
    ldrb w9, [x9, :lo12:{has_sve}]
    sub sp, sp, 512
    cbz w9, 4f
    mov sp, x29
    addvl sp, sp, -17
    addvl sp, sp, -17
4:  vectors str
    mov w0, 0
    add x1, x29, 168
    bl pthread_setcanceltype
.endm

// x30 becomes what is in x0 now.
.macro restore_all above
    str x0, [x29, 8]
    ldr w0, [x29, 168]
    cbz w0, 5f
    add x1, x29, 168
    bl pthread_setcanceltype
5:  vectors ldr
    ldr x9, [x29, 160]
    msr fpsr, x9
    registers ldp
    mov sp, x29
    ldp x29, x30, [sp], 176
    .cfi_def_cfa sp, \above
    .cfi_restore x29
    .cfi_restore x30
.endm

.macro function name
    .globl \name
    .hidden \name
    .type \name, %function
    .p2align 4
\name:
    .cfi_startproc
.endm

.macro end name
    .cfi_endproc
    .size \name, . - \name
.endm

.pushsection .text.omnitrace_patched, "ax", %progbits

// x16 is the function's record, and the trampoline has 16 bytes on the stack.
function omnitrace_enter_patched
    .cfi_def_cfa_offset 16
    hint 34
    save_all 16
    ldr x0, [x29, 144]
    ldr x1, [x29, 8]
    add x2, x29, 176 + 16
    bl {enter}
    restore_all 16
    ldr x16, [x16, {MOVED}]
    br x16
end omnitrace_enter_patched

function omnitrace_leave_patched
    save_all 0
    ldr x0, [x29, 8]
    add x1, x29, 176
    bl {leave}
    restore_all 0
    ret
end omnitrace_leave_patched

.popsection

.pushsection .bss.omnitrace_return_stubs, "aw", %nobits
.globl omnitrace_return_stubs
.hidden omnitrace_return_stubs
.type omnitrace_return_stubs, %object
.balign {PART_BYTES}
omnitrace_return_stubs:
    .cfi_startproc
    // GCC's unwinder tells frames apart by their ends. So this one's is said to be 8 bytes up, and the stack pointer to stay.
    .cfi_def_cfa sp, 8
    .cfi_escape 0x16, 31, 2, 0x8f, 0
    // The return address is *((x30 & 0xfffffffffff0) + POOL_BYTES). The bits above may hold a signature.
    .cfi_escape 0x16, 30, 19, 0x8e, 0, 0x0e, 0xf0, 0xff, 0xff, 0xff, 0xff, 0xff, 0, 0, 0x1a
    .cfi_escape 0x0c, 0, 0, {POOL_BYTES} >> 16, 0, 0x22, 0x06
    .skip {POOL_BYTES}
    .cfi_endproc
    .skip {POOL_BYTES}
.size omnitrace_return_stubs, . - omnitrace_return_stubs
.popsection
