// Two layers of masked_chi at 4 shares, which takes 18 random words. The state between them is wiped.
    .syntax unified
    .thumb
    .global twice
    .thumb_func
twice:
    push {r4, r5, r6, lr}
    sub sp, #48
    mov r4, r0
    mov r5, r2
    mov r0, sp
    bl masked_chi
    mov r0, r4
    mov r1, sp
    add r2, r5, #4 * 18
    bl masked_chi
    movs r0, #0
    .rept 12
    str r0, [sp], #4
    .endr
    pop {r4, r5, r6, pc}
