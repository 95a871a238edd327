	.file	"cursor.c"
	.text
	.p2align 4
	.type	latest_first, @function
latest_first:
.LFB48:
	.cfi_startproc
	movq	(%rdi), %rdx
	movq	(%rsi), %rcx
	xorl	%eax, %eax
	cmpq	%rcx, %rdx
	setb	%al
	cmpq	%rdx, %rcx
	sbbl	$0, %eax
	ret
	.cfi_endproc
.LFE48:
	.size	latest_first, .-latest_first
	.p2align 4
	.type	sift_down.isra.0, @function
sift_down.isra.0:
.LFB52:
	.cfi_startproc
	pushq	%r13
	.cfi_def_cfa_offset 16
	.cfi_offset 13, -16
	pushq	%r12
	.cfi_def_cfa_offset 24
	.cfi_offset 12, -24
	movq	(%rdi), %r12
	pushq	%rbp
	.cfi_def_cfa_offset 32
	.cfi_offset 6, -32
	pushq	%rbx
	.cfi_def_cfa_offset 40
	.cfi_offset 3, -40
	cmpq	$1, %rsi
	jbe	.L11
	movq	72(%r12), %rbx
	movq	%rsi, %r10
	xorl	%r11d, %r11d
	movl	$1, %edx
	jmp	.L9
	.p2align 4,,10
	.p2align 3
.L19:
	cmpq	%rbx, %rsi
	setb	%sil
.L8:
	leaq	(%rdi,%r11,8), %rdx
	testb	%sil, %sil
	je	.L4
	movq	%rcx, (%rdx)
	leaq	1(%rax,%rax), %rdx
	cmpq	%r10, %rdx
	jnb	.L18
	movq	%rax, %r11
.L9:
	leaq	0(,%rdx,8), %r9
	leaq	1(%rdx), %rax
	leaq	(%rdi,%r9), %r8
	movq	(%r8), %rcx
	movq	72(%rcx), %rsi
	cmpq	%r10, %rax
	jnb	.L14
	leaq	8(%rdi,%r9), %rbp
	movq	0(%rbp), %r9
	movq	72(%r9), %r13
	cmpq	%rsi, %r13
	je	.L6
	cmovb	%r13, %rsi
	cmovb	%r9, %rcx
	cmovb	%rbp, %r8
	cmovnb	%rdx, %rax
.L5:
	cmpq	%rsi, %rbx
	jne	.L19
	movl	8(%r12), %esi
	cmpl	%esi, 8(%rcx)
	setb	%sil
	jmp	.L8
	.p2align 4,,10
	.p2align 3
.L14:
	movq	%rdx, %rax
	jmp	.L5
	.p2align 4,,10
	.p2align 3
.L6:
	movl	8(%rcx), %r13d
	cmpl	%r13d, 8(%r9)
	jnb	.L14
	movq	%r9, %rcx
	movq	%rbp, %r8
	jmp	.L5
	.p2align 4,,10
	.p2align 3
.L18:
	movq	%r8, %rdx
.L4:
	movq	%r12, (%rdx)
	popq	%rbx
	.cfi_remember_state
	.cfi_def_cfa_offset 32
	popq	%rbp
	.cfi_def_cfa_offset 24
	popq	%r12
	.cfi_def_cfa_offset 16
	popq	%r13
	.cfi_def_cfa_offset 8
	ret
.L11:
	.cfi_restore_state
	movq	%rdi, %rdx
	jmp	.L4
	.cfi_endproc
.LFE52:
	.size	sift_down.isra.0, .-sift_down.isra.0
	.p2align 4
	.type	measure_span, @function
measure_span:
.LFB24:
	.cfi_startproc
	pushq	%r12
	.cfi_def_cfa_offset 16
	.cfi_offset 12, -16
	xorl	%r12d, %r12d
	pushq	%rbp
	.cfi_def_cfa_offset 24
	.cfi_offset 6, -24
	movq	%rdi, %rbp
	pushq	%rbx
	.cfi_def_cfa_offset 32
	.cfi_offset 3, -32
	subq	$64, %rsp
	.cfi_def_cfa_offset 96
	movdqu	144(%rdi), %xmm0
	movq	160(%rdi), %rax
	movq	%rsp, %rbx
	movaps	%xmm0, 32(%rsp)
	movq	40(%rsp), %r9
	movq	%rax, 48(%rsp)
	cmpq	%r9, 32(%rsp)
	jnb	.L43
	.p2align 4,,10
	.p2align 3
.L21:
	cmpb	$0, 48(%rsp)
	jne	.L42
	movq	32(%rsp), %rsi
	xorl	%r8d, %r8d
	xorl	%ecx, %ecx
	jmp	.L33
	.p2align 4,,10
	.p2align 3
.L45:
	movq	%rax, %rsi
.L33:
	cmpq	%r9, %rsi
	jnb	.L44
	leaq	1(%rsi), %rax
	movq	%rax, 32(%rsp)
	movzbl	-1(%rax), %edi
	movq	%rdi, %rdx
	andl	$127, %edx
	salq	%cl, %rdx
	orq	%rdx, %r8
	testb	%dil, %dil
	jns	.L23
	addl	$7, %ecx
	cmpl	$70, %ecx
	jne	.L45
.L24:
	movb	$1, 48(%rsp)
	addq	$1, %r12
.L26:
	cmpq	%r9, %rax
	jb	.L21
.L42:
	testq	%r12, %r12
	movl	$1, %eax
	cmove	%rax, %r12
	xorl	%edx, %edx
	xorl	%eax, %eax
	xorl	%ecx, %ecx
.L22:
	addq	184(%rbp), %rcx
	movq	%r12, 216(%rbp)
	movq	%rcx, 192(%rbp)
	movq	%rax, 200(%rbp)
	movq	%rdx, 208(%rbp)
	movq	$0, 224(%rbp)
	addq	$64, %rsp
	.cfi_remember_state
	.cfi_def_cfa_offset 32
	popq	%rbx
	.cfi_def_cfa_offset 24
	popq	%rbp
	.cfi_def_cfa_offset 16
	popq	%r12
	.cfi_def_cfa_offset 8
	ret
	.p2align 4,,10
	.p2align 3
.L44:
	.cfi_restore_state
	movq	%rsi, %rax
	jmp	.L24
	.p2align 4,,10
	.p2align 3
.L23:
	movq	%r8, %rdx
	movl	$1048576, %ecx
	shrq	$2, %rdx
	cmpq	%rcx, %rdx
	cmova	%rcx, %rdx
	andl	$3, %r8d
	addq	%rdx, %r12
	cmpq	$2, %r8
	je	.L46
	addq	$1, %r12
	addq	$11, %rsi
	cmpq	$1, %r8
	je	.L29
	cmpq	$3, %r8
	jne	.L26
	leaq	32(%rsp), %rsi
	movq	%rbx, %rdi
	call	format_get_bytes@PLT
	movq	32(%rsp), %rax
	movq	40(%rsp), %r9
	jmp	.L26
	.p2align 4,,10
	.p2align 3
.L29:
	cmpq	%r9, %rax
	jnb	.L47
	addq	$1, %rax
	movq	%rax, 32(%rsp)
	cmpb	$0, -1(%rax)
	jns	.L26
	cmpq	%rsi, %rax
	jne	.L29
	movb	$1, 48(%rsp)
	movq	%rsi, %rax
	jmp	.L26
.L47:
	movq	%rax, %rsi
	movb	$1, 48(%rsp)
	movq	%rsi, %rax
	jmp	.L26
.L46:
	movabsq	$9223372036854775807, %rsi
	leaq	32(%rsp), %rdi
	subq	184(%rbp), %rsi
	call	format_get_up_to@PLT
	testq	%r12, %r12
	movq	%rax, %rcx
	movl	$1, %eax
	cmove	%rax, %r12
	movq	%rcx, %rax
	xorl	%edx, %edx
	divq	%r12
	jmp	.L22
.L43:
	xorl	%edx, %edx
	xorl	%eax, %eax
	movl	$1, %r12d
	xorl	%ecx, %ecx
	jmp	.L22
	.cfi_endproc
.LFE24:
	.size	measure_span, .-measure_span
	.section	.rodata.str1.1,"aMS",@progbits,1
.LC0:
	.string	"the earlier path was not kept"
.LC1:
	.string	"the file is damaged here"
.LC2:
	.string	""
	.text
	.p2align 4
	.type	advance, @function
advance:
.LFB37:
	.cfi_startproc
	pushq	%r15
	.cfi_def_cfa_offset 16
	.cfi_offset 15, -16
	movq	%rsi, %r15
	pushq	%r14
	.cfi_def_cfa_offset 24
	.cfi_offset 14, -24
	pushq	%r13
	.cfi_def_cfa_offset 32
	.cfi_offset 13, -32
	leaq	65796(%rsi), %r13
	pushq	%r12
	.cfi_def_cfa_offset 40
	.cfi_offset 12, -40
	pushq	%rbp
	.cfi_def_cfa_offset 48
	.cfi_offset 6, -48
	movq	%rdi, %rbp
	pushq	%rbx
	.cfi_def_cfa_offset 56
	.cfi_offset 3, -56
	subq	$104, %rsp
	.cfi_def_cfa_offset 160
.L49:
	cmpl	$22, (%r15)
	je	.L158
.L52:
	cmpb	$0, 160(%r15)
	jne	.L59
	.p2align 4,,10
	.p2align 3
.L57:
	movl	172(%r15), %ebx
	jmp	.L104
	.p2align 4,,10
	.p2align 3
.L85:
	movq	152(%r15), %rax
	cmpq	%rax, 144(%r15)
	je	.L102
.L163:
	leaq	144(%r15), %rdi
	movl	$4194307, %esi
	call	format_get_up_to@PLT
	movb	$1, 176(%r15)
	movq	%rax, %rdx
	andl	$3, %eax
	shrq	$2, %rdx
	cmpb	$0, 160(%r15)
	movl	%eax, 180(%r15)
	movl	%edx, 172(%r15)
	movl	%edx, %ebx
	jne	.L159
.L104:
	testl	%ebx, %ebx
	jne	.L160
	cmpb	$0, 176(%r15)
	je	.L85
	movl	168(%r15), %r10d
	movl	%r10d, %eax
	andl	$16383, %eax
	leaq	0(%r13,%rax,8), %r9
	movl	180(%r15), %eax
	movl	4(%r9), %edx
	movb	$0, 176(%r15)
	cmpl	$2, %eax
	je	.L69
	cmpl	$3, %eax
	je	.L70
	cmpl	$1, %eax
	je	.L71
.L146:
	movd	(%r9), %xmm1
	movzbl	160(%r15), %eax
	movd	%edx, %xmm0
	punpckldq	%xmm1, %xmm0
	movq	%xmm0, (%r9)
	testb	%al, %al
	jne	.L85
	movq	0(%rbp), %rax
	testl	%edx, %edx
	je	.L97
	movl	%edx, %ecx
	cmpq	80(%rax), %rcx
	jnb	.L97
	movq	72(%rax), %rax
	leaq	(%rcx,%rcx,4), %rcx
	movd	%edx, %xmm3
	movl	112(%r15), %esi
	movl	%edx, 168(%r15)
	movq	104(%r15), %r10
	leaq	(%rax,%rcx,8), %rax
	movl	(%rax), %r9d
	movq	8(%rax), %rdi
	movq	24(%rax), %rdx
	movd	%r9d, %xmm0
	punpckldq	%xmm3, %xmm0
	movq	%xmm0, (%r15)
	movl	16(%rax), %ecx
	movl	32(%rax), %eax
	testl	%esi, %esi
	je	.L99
	cmpl	%ecx, %esi
	je	.L161
	.p2align 4,,10
	.p2align 3
.L99:
	pxor	%xmm0, %xmm0
	movups	%xmm0, 24(%r15)
.L100:
	movq	%rdi, 40(%r15)
	movl	%ecx, 48(%r15)
	movq	%rdx, 56(%r15)
	movl	%eax, 64(%r15)
	movq	%rdx, 104(%r15)
.L150:
	movl	%eax, 112(%r15)
	movq	184(%r15), %rax
	movq	216(%r15), %rcx
	movq	208(%r15), %rdx
	movq	%rax, 72(%r15)
	addq	224(%r15), %rdx
	addq	200(%r15), %rax
	movq	%rdx, 224(%r15)
	movq	%rax, 184(%r15)
	cmpq	%rcx, %rdx
	jb	.L101
	subq	%rcx, %rdx
	addq	$1, %rax
	movq	%rdx, 224(%r15)
	movq	%rax, 184(%r15)
.L101:
	movq	%rax, 80(%r15)
	cmpl	$22, %r9d
	je	.L162
.L107:
	movq	72(%r15), %rdx
	movq	248(%r15), %rax
	cmpq	%rdx, %rax
	cmovb	%rdx, %rax
	movq	%rax, 72(%r15)
	cmpq	40(%rbp), %rax
	jb	.L49
	cmpq	%rax, 48(%rbp)
	setnb	%dl
.L48:
	addq	$104, %rsp
	.cfi_remember_state
	.cfi_def_cfa_offset 56
	movl	%edx, %eax
	popq	%rbx
	.cfi_def_cfa_offset 48
	popq	%rbp
	.cfi_def_cfa_offset 40
	popq	%r12
	.cfi_def_cfa_offset 32
	popq	%r13
	.cfi_def_cfa_offset 24
	popq	%r14
	.cfi_def_cfa_offset 16
	popq	%r15
	.cfi_def_cfa_offset 8
	ret
	.p2align 4,,10
	.p2align 3
.L97:
	.cfi_restore_state
	movb	$1, 160(%r15)
	movq	152(%r15), %rax
	cmpq	%rax, 144(%r15)
	jne	.L163
	.p2align 4,,10
	.p2align 3
.L102:
	movzbl	160(%r15), %edx
	movq	128(%r15), %rax
	movq	120(%r15), %rcx
	testb	%dl, %dl
	jne	.L103
	cmpq	%rax, 24(%rcx)
	je	.L48
	movq	16(%rcx), %rcx
	leaq	(%rax,%rax,2), %rdx
	cmpb	$0, 136(%r15)
	leaq	(%rcx,%rdx,8), %r12
	je	.L54
	movl	16(%r12), %edx
	testq	%rax, %rax
	je	.L55
	movl	-8(%r12), %ebx
	addl	$1, %ebx
.L55:
	cmpl	%ebx, %edx
	jne	.L164
	addq	$1, %rax
	movq	%rax, 128(%r15)
	addq	$1, 120(%rbp)
	movb	$1, 136(%r15)
.L109:
	movq	(%r12), %rsi
	movq	0(%rbp), %rdi
	leaq	144(%r15), %rcx
	leaq	4353(%r15), %rdx
	call	recording_read_chunk@PLT
	xorl	$1, %eax
	cmpb	$0, 20(%r12)
	movb	%al, 160(%r15)
	je	.L58
	movl	168(%r15), %eax
	testl	%eax, %eax
	jne	.L165
.L58:
	movq	184(%r15), %rax
	movq	8(%r12), %rdx
	movq	%r15, %rdi
	cmpq	%rdx, %rax
	cmovb	%rdx, %rax
	movq	%rax, 184(%r15)
	call	measure_span
	cmpb	$0, 160(%r15)
	je	.L57
.L59:
	movq	0(%rbp), %rdi
	movq	120(%r15), %rcx
	movq	%r13, %rbx
	movq	128(%r15), %rax
	jmp	.L110
	.p2align 4,,10
	.p2align 3
.L54:
	addq	$1, %rax
	movq	%rax, 128(%r15)
	movzbl	20(%r12), %eax
	addq	$1, 120(%rbp)
	movb	%al, 136(%r15)
	testb	%al, %al
	je	.L57
	jmp	.L109
	.p2align 4,,10
	.p2align 3
.L71:
	movq	152(%r15), %r11
	movq	144(%r15), %rax
	xorl	%ecx, %ecx
	xorl	%edi, %edi
	.p2align 4,,10
	.p2align 3
.L74:
	cmpq	%r11, %rax
	jnb	.L96
	addq	$1, %rax
	movq	%rax, 144(%r15)
	movzbl	-1(%rax), %esi
	movq	%rsi, %rdx
	andl	$127, %edx
	salq	%cl, %rdx
	orq	%rdx, %rdi
	testb	%sil, %sil
	jns	.L166
	addl	$7, %ecx
	cmpl	$70, %ecx
	jne	.L74
.L96:
	movd	(%r9), %xmm2
	movd	%r10d, %xmm0
	movb	$1, 160(%r15)
	punpckldq	%xmm2, %xmm0
	movq	%xmm0, (%r9)
	jmp	.L85
	.p2align 4,,10
	.p2align 3
.L70:
	leaq	32(%rsp), %r12
	leaq	144(%r15), %rsi
	movq	0(%rbp), %r14
	movq	%r12, %rdi
	call	format_get_bytes@PLT
	movl	$62, %esi
	movq	%r12, %rdi
	call	format_get_up_to@PLT
	leaq	16(%rsp), %rcx
	movq	%r14, %rdi
	movq	%rsp, %rdx
	movl	%eax, (%r15)
	movq	%r12, %rsi
	call	recording_get_places@PLT
	movq	40(%rsp), %r9
	xorl	%ecx, %ecx
	xorl	%edi, %edi
	movq	32(%rsp), %rax
	.p2align 4,,10
	.p2align 3
.L79:
	cmpq	%r9, %rax
	jnb	.L82
	addq	$1, %rax
	movq	%rax, 32(%rsp)
	movzbl	-1(%rax), %esi
	movq	%rsi, %rdx
	andl	$127, %edx
	salq	%cl, %rdx
	orq	%rdx, %rdi
	testb	%sil, %sil
	jns	.L80
	addl	$7, %ecx
	cmpl	$70, %ecx
	jne	.L79
.L82:
	movb	$1, 48(%rsp)
	xorl	%edi, %edi
.L80:
	movq	%rdi, 88(%r15)
	movq	%r12, %rsi
	leaq	64(%rsp), %rdi
	call	format_get_bytes@PLT
	cmpb	$0, 48(%rsp)
	movq	64(%rsp), %rsi
	jne	.L97
	movl	(%r15), %r9d
	cmpl	$15, %r9d
	jbe	.L97
	movq	72(%rsp), %rax
	movl	$4096, %edx
	leaq	256(%r15), %r10
	subq	%rsi, %rax
	cmpq	%rdx, %rax
	cmovg	%rdx, %rax
	cmpq	$8, %rax
	jnb	.L86
	testb	$4, %al
	jne	.L167
	testq	%rax, %rax
	je	.L87
	movzbl	(%rsi), %edx
	movb	%dl, 256(%r15)
	testb	$2, %al
	jne	.L168
.L87:
	movb	$0, 256(%r15,%rax)
	movl	112(%r15), %esi
	movq	(%rsp), %rdi
	movl	8(%rsp), %ecx
	movq	%r10, 96(%r15)
	movl	24(%rsp), %eax
	movq	104(%r15), %r10
	movl	$0, 4(%r15)
	movq	16(%rsp), %rdx
	testl	%esi, %esi
	je	.L99
	cmpl	%ecx, %esi
	jne	.L99
.L161:
	cmpq	%r10, %rdi
	jb	.L99
	movq	16(%r15), %rsi
	testb	$2, 8(%rsi)
	jne	.L99
	movq	%r10, 24(%r15)
	movl	%ecx, 32(%r15)
	jmp	.L100
	.p2align 4,,10
	.p2align 3
.L69:
	movq	144(%r15), %rax
	movq	152(%r15), %rdx
	leaq	10(%rax), %rcx
	.p2align 4,,10
	.p2align 3
.L73:
	cmpq	%rdx, %rax
	jnb	.L77
	addq	$1, %rax
	movq	%rax, 144(%r15)
	cmpb	$0, -1(%rax)
	jns	.L75
	cmpq	%rcx, %rax
	jne	.L73
.L77:
	movb	$1, 160(%r15)
.L75:
	movq	192(%r15), %rax
	movq	%r15, %rdi
	movq	%rax, 184(%r15)
	call	measure_span
	cmpb	$0, 56(%rbp)
	je	.L85
	movl	8(%r15), %esi
	movq	16(%r15), %rdx
	xorl	%eax, %eax
	movl	$13, %ecx
	movq	184(%r15), %xmm0
	movq	%r15, %rdi
	rep stosq
	leaq	.LC2(%rip), %rax
	movl	$63, (%r15)
	punpcklqdq	%xmm0, %xmm0
	movl	%esi, 8(%r15)
	movq	%rdx, 16(%r15)
	movq	%rax, 96(%r15)
	movups	%xmm0, 72(%r15)
	jmp	.L107
	.p2align 4,,10
	.p2align 3
.L160:
	movl	168(%r15), %eax
	subl	$1, %ebx
	movq	0(%rbp), %rdi
	movl	%ebx, 172(%r15)
	movq	%r13, %rbx
	andl	$16383, %eax
	movl	0(%r13,%rax,8), %eax
	testl	%eax, %eax
	je	.L61
	movl	%eax, %edx
	cmpq	80(%rdi), %rdx
	jnb	.L61
	leaq	(%rdx,%rdx,4), %rcx
	movq	72(%rdi), %rdx
	movd	%eax, %xmm4
	movq	104(%r15), %r10
	movl	%eax, 168(%r15)
	leaq	(%rdx,%rcx,8), %rdx
	movl	(%rdx), %r9d
	movq	8(%rdx), %rdi
	movq	24(%rdx), %rcx
	movd	%r9d, %xmm0
	punpckldq	%xmm4, %xmm0
	movq	%xmm0, (%r15)
	movl	16(%rdx), %esi
	movl	32(%rdx), %eax
	movl	112(%r15), %edx
	testl	%edx, %edx
	je	.L64
	cmpl	%esi, %edx
	je	.L169
.L64:
	pxor	%xmm0, %xmm0
	movups	%xmm0, 24(%r15)
.L65:
	movq	%rdi, 40(%r15)
	movl	%esi, 48(%r15)
	movq	%rcx, 56(%r15)
	movl	%eax, 64(%r15)
	movq	%rcx, 104(%r15)
	jmp	.L150
	.p2align 4,,10
	.p2align 3
.L159:
	movq	120(%r15), %rcx
	movq	128(%r15), %rax
.L103:
	movq	0(%rbp), %rdi
	leaq	65796(%r15), %rbx
	jmp	.L110
	.p2align 4,,10
	.p2align 3
.L61:
	movb	$1, 160(%r15)
	movq	120(%r15), %rcx
	movq	128(%r15), %rax
.L110:
	movq	16(%rcx), %rdx
	leaq	(%rax,%rax,2), %rax
	leaq	(%rdx,%rax,8), %rax
	movq	-24(%rax), %rsi
	call	recording_damaged@PLT
	movl	$131072, %edx
	xorl	%esi, %esi
	movq	%rbx, %rdi
	call	memset@PLT
	xorl	%eax, %eax
	pxor	%xmm0, %xmm0
	movl	$13, %ecx
	movq	%r15, %rdi
	movl	8(%r15), %r9d
	movq	16(%r15), %rsi
	movq	$0, 160(%r15)
	movb	$0, 136(%r15)
	movq	184(%r15), %rdx
	movq	$0, 168(%r15)
	movb	$0, 176(%r15)
	movups	%xmm0, 144(%r15)
	rep stosq
	leaq	.LC1(%rip), %rax
.L53:
	pxor	%xmm0, %xmm0
	movl	$22, (%r15)
	movl	%r9d, 8(%r15)
	movq	%rsi, 16(%r15)
	movq	%rdx, 72(%r15)
	movq	%rdx, 80(%r15)
	movq	%rax, 96(%r15)
	movups	%xmm0, 104(%r15)
	jmp	.L107
	.p2align 4,,10
	.p2align 3
.L166:
	movq	%rdi, %rdx
	shrq	%rdi
	andl	$1, %edx
	negq	%rdx
	xorq	%rdi, %rdx
	addl	%r10d, %edx
	jmp	.L146
	.p2align 4,,10
	.p2align 3
.L86:
	movq	(%rsi), %rdx
	leaq	264(%r15), %rdi
	andq	$-8, %rdi
	movq	%rdx, 256(%r15)
	movq	-8(%rsi,%rax), %rdx
	movq	%rdx, -8(%r10,%rax)
	movq	%r10, %rdx
	subq	%rdi, %rdx
	leaq	(%rax,%rdx), %rcx
	subq	%rdx, %rsi
	shrq	$3, %rcx
	rep movsq
	jmp	.L87
.L158:
	movq	88(%r15), %rax
	cmpq	$3, %rax
	je	.L52
	cmpq	$1, %rax
	sete	240(%r15)
	jmp	.L52
.L169:
	cmpq	%r10, %rdi
	jb	.L64
	movq	16(%r15), %rdx
	testb	$2, 8(%rdx)
	jne	.L64
	movq	%r10, 24(%r15)
	movl	%esi, 32(%r15)
	jmp	.L65
.L167:
	movl	(%rsi), %edx
	movl	%edx, 256(%r15)
	movl	-4(%rsi,%rax), %edx
	movl	%edx, -4(%r10,%rax)
	jmp	.L87
.L164:
	movl	$13, %ecx
	movq	%r15, %rdi
	movl	8(%r15), %r9d
	movq	16(%r15), %rsi
	movq	184(%r15), %rax
	movq	8(%r12), %rdx
	movb	$0, 136(%r15)
	cmpq	%rax, %rdx
	cmovb	%rax, %rdx
	xorl	%eax, %eax
	movq	%rdx, 184(%r15)
	rep stosq
	leaq	.LC0(%rip), %rax
	jmp	.L53
.L168:
	movzwl	-2(%rsi,%rax), %edx
	movw	%dx, -2(%r10,%rax)
	jmp	.L87
.L165:
	leaq	65796(%r15), %rdi
	movl	$131072, %edx
	xorl	%esi, %esi
	call	memset@PLT
	movl	$0, 168(%r15)
	jmp	.L58
.L162:
	cmpq	$1, 88(%r15)
	jne	.L107
	movb	$0, 240(%r15)
	jmp	.L107
	.cfi_endproc
.LFE37:
	.size	advance, .-advance
	.p2align 4
	.globl	cursor_next
	.type	cursor_next, @function
cursor_next:
.LFB45:
	.cfi_startproc
	pushq	%r15
	.cfi_def_cfa_offset 16
	.cfi_offset 15, -16
	pushq	%r14
	.cfi_def_cfa_offset 24
	.cfi_offset 14, -24
	pushq	%r13
	.cfi_def_cfa_offset 32
	.cfi_offset 13, -32
	movq	%rdi, %r13
	pushq	%r12
	.cfi_def_cfa_offset 40
	.cfi_offset 12, -40
	pushq	%rbp
	.cfi_def_cfa_offset 48
	.cfi_offset 6, -48
	pushq	%rbx
	.cfi_def_cfa_offset 56
	.cfi_offset 3, -56
	subq	$8, %rsp
	.cfi_def_cfa_offset 64
	cmpb	$0, 112(%rdi)
	jne	.L171
	movq	96(%rdi), %r14
.L172:
	leaq	.LC2(%rip), %rbp
	.p2align 4,,10
	.p2align 3
.L181:
	movq	72(%r13), %rax
	testq	%rax, %rax
	je	.L179
.L228:
	movq	64(%r13), %rcx
	testq	%r14, %r14
	je	.L192
	movq	88(%r13), %r9
	leaq	(%rax,%rax,2), %rdx
	movq	-24(%rcx,%rdx,8), %rdi
	movq	(%r9), %rsi
	cmpq	%rdi, 72(%rsi)
	jb	.L193
.L192:
	subq	$1, %rax
	movl	$196872, %esi
	movl	$1, %edi
	movq	%rax, 72(%r13)
	leaq	(%rax,%rax,2), %rax
	leaq	(%rcx,%rax,8), %rax
	movl	8(%rax), %r14d
	movq	16(%rax), %r15
	call	xcalloc@PLT
	movq	0(%r13), %rcx
	movq	96(%r13), %rbx
	movq	%r13, %rdi
	movq	%rax, %r12
	movl	%r14d, %eax
	leaq	(%rax,%rax,4), %rdx
	movq	96(%rcx), %rax
	movl	%r14d, 8(%r12)
	movq	%r12, %rsi
	movq	%rbp, 96(%r12)
	leaq	(%rax,%rdx,8), %rax
	movq	%r15, 128(%r12)
	movq	%rax, 120(%r12)
	movq	%rax, 16(%r12)
	movb	$1, 136(%r12)
	call	advance
	testb	%al, %al
	je	.L225
	movq	88(%r13), %r9
	cmpb	$0, 56(%r13)
	movq	96(%r13), %r10
	movq	%r9, %rcx
	jne	.L182
	movq	16(%r12), %rdi
	movl	8(%rdi), %r11d
	testb	$4, %r11b
	jne	.L182
	testq	%r9, %r9
	je	.L182
	leaq	(%r9,%r10,8), %r8
	movq	%r9, %rax
	jmp	.L183
	.p2align 4,,10
	.p2align 3
.L184:
	addq	$8, %rax
.L183:
	cmpq	%r8, %rax
	jnb	.L182
	movq	(%rax), %rdx
	movl	4(%rdi), %r15d
	movq	16(%rdx), %rsi
	cmpl	%r15d, 4(%rsi)
	jne	.L184
	cmpq	$0, 232(%rdx)
	jne	.L184
	movl	8(%rsi), %esi
	testb	$4, %sil
	jne	.L184
	xorl	%r11d, %esi
	andl	$1, %esi
	je	.L184
	movq	%r12, 232(%rdx)
	movq	(%rax), %rax
	movq	%rax, 232(%r12)
	.p2align 4,,10
	.p2align 3
.L182:
	cmpq	%r10, 104(%r13)
	je	.L226
.L186:
	leaq	1(%r10), %r14
	movq	%r14, 96(%r13)
	movq	%r12, (%rcx,%r10,8)
	testq	%rbx, %rbx
	je	.L189
	movq	72(%r12), %rsi
	.p2align 4,,10
	.p2align 3
.L188:
	movq	%rbx, %rdx
	leaq	-1(%rbx), %rbx
	shrq	%rbx
	movq	(%rcx,%rbx,8), %rax
	cmpq	72(%rax), %rsi
	jne	.L224
	movl	8(%rax), %edi
	cmpl	%edi, 8(%r12)
.L224:
	jnb	.L227
	movq	%rax, (%rcx,%rdx,8)
	testq	%rbx, %rbx
	jne	.L188
.L189:
	movq	%r12, (%rcx)
.L230:
	movq	72(%r13), %rax
	testq	%rax, %rax
	jne	.L228
.L179:
	testq	%r14, %r14
	je	.L194
	movq	88(%r13), %r9
.L193:
	movq	(%r9), %rax
	movq	232(%rax), %rdx
	testq	%rdx, %rdx
	je	.L195
	cmpb	$0, 240(%rdx)
	je	.L195
	movq	16(%rax), %rcx
	testb	$1, 8(%rcx)
	je	.L229
.L195:
	movb	$1, 112(%r13)
	movq	(%r9), %rax
	addq	$8, %rsp
	.cfi_remember_state
	.cfi_def_cfa_offset 56
	popq	%rbx
	.cfi_def_cfa_offset 48
	popq	%rbp
	.cfi_def_cfa_offset 40
	popq	%r12
	.cfi_def_cfa_offset 32
	popq	%r13
	.cfi_def_cfa_offset 24
	popq	%r14
	.cfi_def_cfa_offset 16
	popq	%r15
	.cfi_def_cfa_offset 8
	ret
	.p2align 4,,10
	.p2align 3
.L225:
	.cfi_restore_state
	movq	%r12, %rdi
	call	free@PLT
	movq	96(%r13), %r14
	jmp	.L181
	.p2align 4,,10
	.p2align 3
.L227:
	leaq	(%rcx,%rdx,8), %rcx
	movq	%r12, (%rcx)
	jmp	.L230
	.p2align 4,,10
	.p2align 3
.L226:
	movl	$8, %ecx
	leaq	104(%r13), %rdx
	movq	%r9, %rsi
	xorl	%edi, %edi
	call	vec_grow@PLT
	movq	96(%r13), %r10
	movq	%rax, 88(%r13)
	movq	%rax, %rcx
	jmp	.L186
.L229:
	movq	72(%rdx), %rdx
	movq	%r9, %rdi
	addq	$1, %rdx
	movq	%rdx, 248(%rax)
	movq	%rdx, 72(%rax)
	movq	96(%r13), %r14
	movq	%r14, %rsi
	call	sift_down.isra.0
	jmp	.L181
.L171:
	movq	88(%rdi), %rax
	movq	(%rax), %rsi
	call	advance
	testb	%al, %al
	je	.L173
	movq	96(%r13), %r14
.L174:
	cmpq	$1, %r14
	jbe	.L172
	movq	88(%r13), %rdi
	movq	%r14, %rsi
	call	sift_down.isra.0
	jmp	.L172
.L194:
	movb	$0, 112(%r13)
	addq	$8, %rsp
	.cfi_remember_state
	.cfi_def_cfa_offset 56
	xorl	%eax, %eax
	popq	%rbx
	.cfi_def_cfa_offset 48
	popq	%rbp
	.cfi_def_cfa_offset 40
	popq	%r12
	.cfi_def_cfa_offset 32
	popq	%r13
	.cfi_def_cfa_offset 24
	popq	%r14
	.cfi_def_cfa_offset 16
	popq	%r15
	.cfi_def_cfa_offset 8
	ret
.L173:
	.cfi_restore_state
	movq	88(%r13), %rax
	movq	(%rax), %rdi
	movq	232(%rdi), %rax
	testq	%rax, %rax
	je	.L175
	movq	$0, 232(%rax)
.L175:
	call	free@PLT
	movq	96(%r13), %rax
	movq	88(%r13), %r9
	leaq	-1(%rax), %r14
	movq	(%r9,%r14,8), %rax
	movq	%r14, 96(%r13)
	movq	%rax, (%r9)
	jmp	.L174
	.cfi_endproc
.LFE45:
	.size	cursor_next, .-cursor_next
	.p2align 4
	.globl	cursor_selects
	.type	cursor_selects, @function
cursor_selects:
.LFB47:
	.cfi_startproc
	movq	16(%rdi), %rdx
	movl	(%rsi), %ecx
	movq	(%rdi), %r8
	testq	%rdx, %rdx
	je	.L232
	xorl	%eax, %eax
	jmp	.L233
	.p2align 4,,10
	.p2align 3
.L248:
	addq	$1, %rax
	cmpq	%rax, %rdx
	je	.L247
.L233:
	cmpl	(%r8,%rax,4), %ecx
	jne	.L248
.L232:
	movq	24(%rdi), %rdx
	movl	4(%rsi), %ecx
	movq	8(%rdi), %rsi
	testq	%rdx, %rdx
	je	.L235
	xorl	%eax, %eax
	jmp	.L237
	.p2align 4,,10
	.p2align 3
.L249:
	addq	$1, %rax
	cmpq	%rax, %rdx
	je	.L235
.L237:
	cmpl	(%rsi,%rax,4), %ecx
	jne	.L249
	movl	$1, %eax
	ret
	.p2align 4,,10
	.p2align 3
.L235:
	testq	%rdx, %rdx
	sete	%al
	ret
	.p2align 4,,10
	.p2align 3
.L247:
	xorl	%eax, %eax
	ret
	.cfi_endproc
.LFE47:
	.size	cursor_selects, .-cursor_selects
	.p2align 4
	.globl	cursor_create
	.type	cursor_create, @function
cursor_create:
.LFB49:
	.cfi_startproc
	pushq	%r15
	.cfi_def_cfa_offset 16
	.cfi_offset 15, -16
	pushq	%r14
	.cfi_def_cfa_offset 24
	.cfi_offset 14, -24
	movq	%rsi, %r14
	movl	$136, %esi
	pushq	%r13
	.cfi_def_cfa_offset 32
	.cfi_offset 13, -32
	pushq	%r12
	.cfi_def_cfa_offset 40
	.cfi_offset 12, -40
	pushq	%rbp
	.cfi_def_cfa_offset 48
	.cfi_offset 6, -48
	pushq	%rbx
	.cfi_def_cfa_offset 56
	.cfi_offset 3, -56
	movq	%rdi, %rbx
	subq	$24, %rsp
	.cfi_def_cfa_offset 80
	movq	%rdi, (%rsp)
	movl	$1, %edi
	call	xcalloc@PLT
	movdqu	(%r14), %xmm0
	movq	$-1, %rdx
	movq	96(%rbx), %r15
	movq	%rax, %r13
	movq	%rbx, (%rax)
	movups	%xmm0, 8(%rax)
	movdqu	16(%r14), %xmm1
	movq	72(%r13), %r10
	movups	%xmm1, 24(%rax)
	movdqu	32(%r14), %xmm2
	movups	%xmm2, 40(%rax)
	movq	48(%r14), %rax
	movq	%rax, 56(%r13)
	movq	40(%r14), %rax
	testq	%rax, %rax
	cmove	%rdx, %rax
	movq	%rax, 48(%r13)
	testq	%r15, %r15
	je	.L252
	movq	104(%rbx), %r11
	leaq	0(,%r11,4), %r12
	leaq	(%r12,%r11), %rax
	leaq	(%r15,%rax,8), %rax
	cmpq	%rax, %r15
	jnb	.L252
	movq	%r15, %rbp
	jmp	.L259
	.p2align 4,,10
	.p2align 3
.L254:
	leaq	(%r12,%r11), %rax
	addq	$40, %rbp
	leaq	(%r15,%rax,8), %rax
	cmpq	%rax, %rbp
	jnb	.L252
.L259:
	movq	24(%rbp), %r9
	testq	%r9, %r9
	je	.L254
	movq	%rbp, %rsi
	movq	%r14, %rdi
	call	cursor_selects
	testb	%al, %al
	je	.L254
	movq	16(%rbp), %rsi
	testq	%rsi, %rsi
	je	.L263
	leaq	(%r9,%r9,2), %rax
	leaq	(%rsi,%rax,8), %rcx
	cmpq	%rcx, %rsi
	jnb	.L263
	movq	%rsi, %rax
	xorl	%ebx, %ebx
	.p2align 4,,10
	.p2align 3
.L257:
	movzbl	20(%rax), %edi
	movq	%rax, %rdx
	addq	$24, %rax
	testb	%dil, %dil
	je	.L256
	movq	32(%r14), %rdi
	cmpq	%rdi, -16(%rax)
	jnb	.L256
	movabsq	$-6148914691236517205, %rbx
	subq	%rsi, %rdx
	sarq	$3, %rdx
	imulq	%rdx, %rbx
.L256:
	cmpq	%rcx, %rax
	jb	.L257
	leaq	(%rbx,%rbx,2), %rax
	leaq	(%rsi,%rax,8), %rsi
.L255:
	movq	8(%rsi), %r8
	subq	%rbx, %r9
	movq	64(%r13), %rsi
	movq	%r15, %rcx
	addq	%r9, 128(%r13)
	cmpq	%r10, 80(%r13)
	je	.L280
.L258:
	leaq	(%r10,%r10,2), %rax
	leaq	1(%r10), %rdx
	movabsq	$-3689348814741910323, %rdi
	leaq	(%rsi,%rax,8), %rsi
	movq	%rbp, %rax
	movq	%rdx, 72(%r13)
	movq	%rdx, %r10
	subq	%r15, %rax
	movq	%r8, (%rsi)
	movq	%rcx, %r15
	sarq	$3, %rax
	movq	%rbx, 16(%rsi)
	imulq	%rdi, %rax
	movl	%eax, 8(%rsi)
	jmp	.L254
	.p2align 4,,10
	.p2align 3
.L252:
	cmpq	$1, %r10
	jbe	.L250
	movq	64(%r13), %rdi
	leaq	latest_first(%rip), %rcx
	movl	$24, %edx
	movq	%r10, %rsi
	call	qsort@PLT
.L250:
	addq	$24, %rsp
	.cfi_remember_state
	.cfi_def_cfa_offset 56
	movq	%r13, %rax
	popq	%rbx
	.cfi_def_cfa_offset 48
	popq	%rbp
	.cfi_def_cfa_offset 40
	popq	%r12
	.cfi_def_cfa_offset 32
	popq	%r13
	.cfi_def_cfa_offset 24
	popq	%r14
	.cfi_def_cfa_offset 16
	popq	%r15
	.cfi_def_cfa_offset 8
	ret
	.p2align 4,,10
	.p2align 3
.L280:
	.cfi_restore_state
	movl	$24, %ecx
	leaq	80(%r13), %rdx
	xorl	%edi, %edi
	movq	%r8, 8(%rsp)
	call	vec_grow@PLT
	movq	72(%r13), %r10
	movq	8(%rsp), %r8
	movq	%rax, 64(%r13)
	movq	%rax, %rsi
	movq	(%rsp), %rax
	movq	104(%rax), %r11
	movq	96(%rax), %rcx
	leaq	0(,%r11,4), %r12
	jmp	.L258
	.p2align 4,,10
	.p2align 3
.L263:
	xorl	%ebx, %ebx
	jmp	.L255
	.cfi_endproc
.LFE49:
	.size	cursor_create, .-cursor_create
	.p2align 4
	.globl	cursor_destroy
	.type	cursor_destroy, @function
cursor_destroy:
.LFB50:
	.cfi_startproc
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movq	%rdi, %rbp
	pushq	%rbx
	.cfi_def_cfa_offset 24
	.cfi_offset 3, -24
	subq	$8, %rsp
	.cfi_def_cfa_offset 32
	movq	88(%rdi), %rbx
	testq	%rbx, %rbx
	je	.L285
	movq	96(%rdi), %rax
	leaq	(%rbx,%rax,8), %rax
	cmpq	%rax, %rbx
	jnb	.L286
	.p2align 4,,10
	.p2align 3
.L284:
	movq	(%rbx), %rdi
	addq	$8, %rbx
	call	free@PLT
	movq	88(%rbp), %rdi
	movq	96(%rbp), %rax
	leaq	(%rdi,%rax,8), %rax
	cmpq	%rax, %rbx
	jb	.L284
.L282:
	call	free@PLT
	movq	64(%rbp), %rdi
	call	free@PLT
	addq	$8, %rsp
	.cfi_remember_state
	.cfi_def_cfa_offset 24
	movq	%rbp, %rdi
	popq	%rbx
	.cfi_def_cfa_offset 16
	popq	%rbp
	.cfi_def_cfa_offset 8
	jmp	free@PLT
.L285:
	.cfi_restore_state
	xorl	%edi, %edi
	jmp	.L282
.L286:
	movq	%rbx, %rdi
	jmp	.L282
	.cfi_endproc
.LFE50:
	.size	cursor_destroy, .-cursor_destroy
	.p2align 4
	.globl	cursor_progress
	.type	cursor_progress, @function
cursor_progress:
.LFB51:
	.cfi_startproc
	movq	128(%rdi), %rax
	movsd	.LC3(%rip), %xmm0
	testq	%rax, %rax
	je	.L289
	movq	120(%rdi), %rdx
	testq	%rdx, %rdx
	js	.L291
	pxor	%xmm0, %xmm0
	cvtsi2sdq	%rdx, %xmm0
	testq	%rax, %rax
	js	.L293
.L297:
	pxor	%xmm1, %xmm1
	cvtsi2sdq	%rax, %xmm1
.L294:
	divsd	%xmm1, %xmm0
.L289:
	ret
	.p2align 4,,10
	.p2align 3
.L291:
	movq	%rdx, %rcx
	andl	$1, %edx
	pxor	%xmm0, %xmm0
	shrq	%rcx
	orq	%rdx, %rcx
	cvtsi2sdq	%rcx, %xmm0
	addsd	%xmm0, %xmm0
	testq	%rax, %rax
	jns	.L297
.L293:
	movq	%rax, %rdx
	andl	$1, %eax
	pxor	%xmm1, %xmm1
	shrq	%rdx
	orq	%rax, %rdx
	cvtsi2sdq	%rdx, %xmm1
	addsd	%xmm1, %xmm1
	jmp	.L294
	.cfi_endproc
.LFE51:
	.size	cursor_progress, .-cursor_progress
	.section	.rodata.cst8,"aM",@progbits,8
	.align 8
.LC3:
	.long	0
	.long	1072693248
	.ident	"GCC: (Debian 12.2.0-14+deb12u1) 12.2.0"
	.section	.note.GNU-stack,"",@progbits
