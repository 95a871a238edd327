	.file	"cursor.c"
	.text
	.p2align 4
	.type	latest_first, @function
latest_first:
.LFB42:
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
.LFE42:
	.size	latest_first, .-latest_first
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
	jnb	.L26
	.p2align 4,,10
	.p2align 3
.L4:
	cmpb	$0, 48(%rsp)
	jne	.L25
	movq	32(%rsp), %rsi
	xorl	%r8d, %r8d
	xorl	%ecx, %ecx
	jmp	.L16
	.p2align 4,,10
	.p2align 3
.L28:
	movq	%rax, %rsi
.L16:
	cmpq	%r9, %rsi
	jnb	.L27
	leaq	1(%rsi), %rax
	movq	%rax, 32(%rsp)
	movzbl	-1(%rax), %edi
	movq	%rdi, %rdx
	andl	$127, %edx
	salq	%cl, %rdx
	orq	%rdx, %r8
	testb	%dil, %dil
	jns	.L6
	addl	$7, %ecx
	cmpl	$70, %ecx
	jne	.L28
.L7:
	movb	$1, 48(%rsp)
	addq	$1, %r12
.L9:
	cmpq	%r9, %rax
	jb	.L4
.L25:
	testq	%r12, %r12
	movl	$1, %eax
	cmove	%rax, %r12
	xorl	%edx, %edx
	xorl	%eax, %eax
	xorl	%ecx, %ecx
.L5:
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
.L27:
	.cfi_restore_state
	movq	%rsi, %rax
	jmp	.L7
	.p2align 4,,10
	.p2align 3
.L6:
	movq	%r8, %rdx
	movl	$1048576, %ecx
	shrq	$2, %rdx
	cmpq	%rcx, %rdx
	cmova	%rcx, %rdx
	andl	$3, %r8d
	addq	%rdx, %r12
	cmpq	$2, %r8
	je	.L29
	addq	$1, %r12
	addq	$11, %rsi
	cmpq	$1, %r8
	je	.L12
	cmpq	$3, %r8
	jne	.L9
	leaq	32(%rsp), %rsi
	movq	%rbx, %rdi
	call	format_get_bytes@PLT
	movq	32(%rsp), %rax
	movq	40(%rsp), %r9
	jmp	.L9
	.p2align 4,,10
	.p2align 3
.L12:
	cmpq	%r9, %rax
	jnb	.L30
	addq	$1, %rax
	movq	%rax, 32(%rsp)
	cmpb	$0, -1(%rax)
	jns	.L9
	cmpq	%rsi, %rax
	jne	.L12
	movb	$1, 48(%rsp)
	movq	%rsi, %rax
	jmp	.L9
.L30:
	movq	%rax, %rsi
	movb	$1, 48(%rsp)
	movq	%rsi, %rax
	jmp	.L9
.L29:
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
	jmp	.L5
.L26:
	xorl	%edx, %edx
	xorl	%eax, %eax
	movl	$1, %r12d
	xorl	%ecx, %ecx
	jmp	.L5
	.cfi_endproc
.LFE24:
	.size	measure_span, .-measure_span
	.section	.rodata.str1.1,"aMS",@progbits,1
.LC0:
	.string	"the file is damaged here"
.LC1:
	.string	"the earlier path was not kept"
.LC2:
	.string	""
	.text
	.p2align 4
	.type	decode_next, @function
decode_next:
.LFB34:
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
	pushq	%r12
	.cfi_def_cfa_offset 40
	.cfi_offset 12, -40
	leaq	65772(%rsi), %r12
	pushq	%rbp
	.cfi_def_cfa_offset 48
	.cfi_offset 6, -48
	movq	%rdi, %rbp
	pushq	%rbx
	.cfi_def_cfa_offset 56
	.cfi_offset 3, -56
	movq	%rsi, %rbx
	subq	$104, %rsp
	.cfi_def_cfa_offset 160
	cmpb	$0, 160(%rbx)
	jne	.L40
	.p2align 4,,10
	.p2align 3
.L38:
	movl	172(%rbx), %r13d
	jmp	.L82
	.p2align 4,,10
	.p2align 3
.L64:
	movq	152(%rbx), %rax
	cmpq	%rax, 144(%rbx)
	je	.L80
.L130:
	leaq	144(%rbx), %rdi
	movl	$4194307, %esi
	call	format_get_up_to@PLT
	movb	$1, 176(%rbx)
	movq	%rax, %rdx
	andl	$3, %eax
	shrq	$2, %rdx
	cmpb	$0, 160(%rbx)
	movl	%eax, 180(%rbx)
	movl	%edx, 172(%rbx)
	movl	%edx, %r13d
	jne	.L128
.L82:
	testl	%r13d, %r13d
	jne	.L129
	cmpb	$0, 176(%rbx)
	je	.L64
	movl	168(%rbx), %r9d
	movl	%r9d, %eax
	andl	$16383, %eax
	leaq	(%r12,%rax,8), %r8
	movl	180(%rbx), %eax
	movl	4(%r8), %edx
	movb	$0, 176(%rbx)
	cmpl	$2, %eax
	je	.L49
	cmpl	$3, %eax
	je	.L50
	cmpl	$1, %eax
	je	.L51
.L118:
	movd	(%r8), %xmm1
	movzbl	160(%rbx), %eax
	movd	%edx, %xmm0
	punpckldq	%xmm1, %xmm0
	movq	%xmm0, (%r8)
	testb	%al, %al
	jne	.L64
	movq	0(%rbp), %rax
	testl	%edx, %edx
	je	.L75
	movl	%edx, %ecx
	cmpq	80(%rax), %rcx
	jnb	.L75
	leaq	(%rcx,%rcx,4), %rsi
	movq	72(%rax), %rcx
	movd	%edx, %xmm3
	movq	104(%rbx), %r8
	movl	%edx, 168(%rbx)
	movd	(%rcx,%rsi,8), %xmm0
	leaq	(%rcx,%rsi,8), %rax
	movl	112(%rbx), %esi
	movq	8(%rax), %rdi
	movq	24(%rax), %rdx
	punpckldq	%xmm3, %xmm0
	movq	%xmm0, (%rbx)
	movl	16(%rax), %ecx
	movl	32(%rax), %eax
	testl	%esi, %esi
	je	.L77
	cmpl	%esi, %ecx
	je	.L127
	.p2align 4,,10
	.p2align 3
.L77:
	pxor	%xmm0, %xmm0
	movups	%xmm0, 24(%rbx)
.L78:
	movq	%rdi, 40(%rbx)
	movl	%ecx, 48(%rbx)
	movq	%rdx, 56(%rbx)
	movl	%eax, 64(%rbx)
	movq	%rdx, 104(%rbx)
.L122:
	movl	%eax, 112(%rbx)
	movq	184(%rbx), %rax
	movq	216(%rbx), %rcx
	movq	208(%rbx), %rdx
	movq	%rax, 72(%rbx)
	addq	224(%rbx), %rdx
	addq	200(%rbx), %rax
	movq	%rdx, 224(%rbx)
	movq	%rax, 184(%rbx)
	cmpq	%rcx, %rdx
	jb	.L79
	subq	%rcx, %rdx
	addq	$1, %rax
	movq	%rdx, 224(%rbx)
	movq	%rax, 184(%rbx)
.L79:
	movq	%rax, 80(%rbx)
.L33:
	movl	$1, %edx
.L31:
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
.L75:
	.cfi_restore_state
	movb	$1, 160(%rbx)
	movq	152(%rbx), %rax
	cmpq	%rax, 144(%rbx)
	jne	.L130
	.p2align 4,,10
	.p2align 3
.L80:
	movzbl	160(%rbx), %edx
	movq	128(%rbx), %rax
	movq	120(%rbx), %rcx
	testb	%dl, %dl
	jne	.L81
	cmpq	%rax, 24(%rcx)
	je	.L31
	movq	16(%rcx), %rcx
	leaq	(%rax,%rax,2), %rdx
	cmpb	$0, 136(%rbx)
	leaq	(%rcx,%rdx,8), %r14
	je	.L35
	movl	16(%r14), %edx
	testq	%rax, %rax
	je	.L36
	movl	-8(%r14), %ecx
	leal	1(%rcx), %r13d
.L36:
	cmpl	%r13d, %edx
	jne	.L131
	addq	$1, %rax
	movq	%rax, 128(%rbx)
	addq	$1, 120(%rbp)
	movb	$1, 136(%rbx)
.L84:
	movq	(%r14), %rsi
	movq	0(%rbp), %rdi
	leaq	144(%rbx), %rcx
	leaq	4329(%rbx), %rdx
	call	recording_read_chunk@PLT
	xorl	$1, %eax
	cmpb	$0, 20(%r14)
	movb	%al, 160(%rbx)
	je	.L39
	movl	168(%rbx), %eax
	testl	%eax, %eax
	jne	.L132
.L39:
	movq	184(%rbx), %rax
	movq	8(%r14), %rdx
	movq	%rbx, %rdi
	cmpq	%rdx, %rax
	cmovb	%rdx, %rax
	movq	%rax, 184(%rbx)
	call	measure_span
	cmpb	$0, 160(%rbx)
	je	.L38
.L40:
	movq	0(%rbp), %rdi
	movq	120(%rbx), %rcx
	leaq	65772(%rbx), %r12
	movq	128(%rbx), %rax
	jmp	.L85
	.p2align 4,,10
	.p2align 3
.L35:
	addq	$1, %rax
	movq	%rax, 128(%rbx)
	movzbl	20(%r14), %eax
	addq	$1, 120(%rbp)
	movb	%al, 136(%rbx)
	testb	%al, %al
	je	.L38
	jmp	.L84
	.p2align 4,,10
	.p2align 3
.L50:
	leaq	32(%rsp), %r14
	leaq	144(%rbx), %rsi
	movq	0(%rbp), %r15
	movq	%r14, %rdi
	call	format_get_bytes@PLT
	movl	$62, %esi
	movq	%r14, %rdi
	call	format_get_up_to@PLT
	leaq	16(%rsp), %rcx
	movq	%r15, %rdi
	movq	%rsp, %rdx
	movl	%eax, (%rbx)
	movq	%r14, %rsi
	call	recording_get_places@PLT
	movq	40(%rsp), %r8
	xorl	%ecx, %ecx
	xorl	%edi, %edi
	movq	32(%rsp), %rax
	.p2align 4,,10
	.p2align 3
.L58:
	cmpq	%r8, %rax
	jnb	.L61
	addq	$1, %rax
	movq	%rax, 32(%rsp)
	movzbl	-1(%rax), %esi
	movq	%rsi, %rdx
	andl	$127, %edx
	salq	%cl, %rdx
	orq	%rdx, %rdi
	testb	%sil, %sil
	jns	.L59
	addl	$7, %ecx
	cmpl	$70, %ecx
	jne	.L58
.L61:
	movb	$1, 48(%rsp)
	xorl	%edi, %edi
.L59:
	movq	%rdi, 88(%rbx)
	movq	%r14, %rsi
	leaq	64(%rsp), %rdi
	call	format_get_bytes@PLT
	cmpb	$0, 48(%rsp)
	movq	64(%rsp), %rsi
	jne	.L75
	cmpl	$15, (%rbx)
	jbe	.L75
	movq	72(%rsp), %rax
	movl	$4096, %edx
	leaq	232(%rbx), %r8
	subq	%rsi, %rax
	cmpq	%rdx, %rax
	cmovg	%rdx, %rax
	cmpq	$8, %rax
	jnb	.L65
	testb	$4, %al
	jne	.L133
	testq	%rax, %rax
	je	.L66
	movzbl	(%rsi), %edx
	movb	%dl, 232(%rbx)
	testb	$2, %al
	jne	.L134
.L66:
	movq	(%rsp), %rdi
	movb	$0, 232(%rbx,%rax)
	movl	112(%rbx), %esi
	movl	8(%rsp), %ecx
	movq	%r8, 96(%rbx)
	movq	16(%rsp), %rdx
	movl	24(%rsp), %eax
	movl	$0, 4(%rbx)
	movq	104(%rbx), %r8
	testl	%esi, %esi
	je	.L77
	cmpl	%ecx, %esi
	jne	.L77
.L127:
	cmpq	%r8, %rdi
	jb	.L77
	movq	16(%rbx), %rsi
	testb	$2, 8(%rsi)
	jne	.L77
	movq	%r8, 24(%rbx)
	movl	%ecx, 32(%rbx)
	jmp	.L78
	.p2align 4,,10
	.p2align 3
.L49:
	movq	144(%rbx), %rax
	movq	152(%rbx), %rdx
	leaq	10(%rax), %rcx
	.p2align 4,,10
	.p2align 3
.L53:
	cmpq	%rdx, %rax
	jnb	.L57
	addq	$1, %rax
	movq	%rax, 144(%rbx)
	cmpb	$0, -1(%rax)
	jns	.L55
	cmpq	%rcx, %rax
	jne	.L53
.L57:
	movb	$1, 160(%rbx)
.L55:
	movq	192(%rbx), %rax
	movq	%rbx, %rdi
	movq	%rax, 184(%rbx)
	call	measure_span
	cmpb	$0, 56(%rbp)
	je	.L64
	movl	8(%rbx), %esi
	movq	16(%rbx), %rdx
	xorl	%eax, %eax
	movl	$13, %ecx
	movq	184(%rbx), %xmm0
	movq	%rbx, %rdi
	rep stosq
	leaq	.LC2(%rip), %rax
	movl	$63, (%rbx)
	punpcklqdq	%xmm0, %xmm0
	movl	%esi, 8(%rbx)
	movq	%rdx, 16(%rbx)
	movq	%rax, 96(%rbx)
	movups	%xmm0, 72(%rbx)
	jmp	.L33
	.p2align 4,,10
	.p2align 3
.L51:
	movq	152(%rbx), %r10
	movq	144(%rbx), %rax
	xorl	%ecx, %ecx
	xorl	%edi, %edi
	.p2align 4,,10
	.p2align 3
.L54:
	cmpq	%r10, %rax
	jnb	.L74
	addq	$1, %rax
	movq	%rax, 144(%rbx)
	movzbl	-1(%rax), %esi
	movq	%rsi, %rdx
	andl	$127, %edx
	salq	%cl, %rdx
	orq	%rdx, %rdi
	testb	%sil, %sil
	jns	.L135
	addl	$7, %ecx
	cmpl	$70, %ecx
	jne	.L54
.L74:
	movd	(%r8), %xmm2
	movd	%r9d, %xmm0
	movb	$1, 160(%rbx)
	punpckldq	%xmm2, %xmm0
	movq	%xmm0, (%r8)
	jmp	.L64
	.p2align 4,,10
	.p2align 3
.L129:
	movl	168(%rbx), %eax
	leaq	65772(%rbx), %r12
	subl	$1, %r13d
	movq	0(%rbp), %rdi
	movl	%r13d, 172(%rbx)
	andl	$16383, %eax
	movl	(%r12,%rax,8), %eax
	testl	%eax, %eax
	je	.L42
	movl	%eax, %edx
	cmpq	80(%rdi), %rdx
	jnb	.L42
	movq	72(%rdi), %rcx
	leaq	(%rdx,%rdx,4), %rsi
	movd	%eax, %xmm4
	movq	104(%rbx), %r8
	movl	%eax, 168(%rbx)
	movd	(%rcx,%rsi,8), %xmm0
	leaq	(%rcx,%rsi,8), %rdx
	movq	8(%rdx), %rdi
	movq	24(%rdx), %rcx
	punpckldq	%xmm4, %xmm0
	movq	%xmm0, (%rbx)
	movl	16(%rdx), %esi
	movl	32(%rdx), %eax
	movl	112(%rbx), %edx
	testl	%edx, %edx
	je	.L45
	cmpl	%esi, %edx
	je	.L136
.L45:
	pxor	%xmm0, %xmm0
	movups	%xmm0, 24(%rbx)
.L46:
	movq	%rdi, 40(%rbx)
	movl	%esi, 48(%rbx)
	movq	%rcx, 56(%rbx)
	movl	%eax, 64(%rbx)
	movq	%rcx, 104(%rbx)
	jmp	.L122
	.p2align 4,,10
	.p2align 3
.L128:
	movq	120(%rbx), %rcx
	movq	128(%rbx), %rax
.L81:
	movq	0(%rbp), %rdi
	leaq	65772(%rbx), %r12
	jmp	.L85
	.p2align 4,,10
	.p2align 3
.L42:
	movb	$1, 160(%rbx)
	movq	120(%rbx), %rcx
	movq	128(%rbx), %rax
.L85:
	movq	16(%rcx), %rdx
	leaq	(%rax,%rax,2), %rax
	leaq	(%rdx,%rax,8), %rax
	movq	-24(%rax), %rsi
	call	recording_damaged@PLT
	movl	$131072, %edx
	xorl	%esi, %esi
	movq	%r12, %rdi
	call	memset@PLT
	pxor	%xmm0, %xmm0
	movl	8(%rbx), %esi
	movq	16(%rbx), %rdx
	movups	%xmm0, 144(%rbx)
	xorl	%eax, %eax
	movl	$13, %ecx
	movq	%rbx, %rdi
	movq	184(%rbx), %xmm0
	movb	$0, 136(%rbx)
	movq	$0, 160(%rbx)
	punpcklqdq	%xmm0, %xmm0
	movb	$0, 176(%rbx)
	movq	$0, 168(%rbx)
	rep stosq
	movups	%xmm0, 72(%rbx)
	leaq	.LC0(%rip), %rax
	pxor	%xmm0, %xmm0
	movl	$22, (%rbx)
	movl	%esi, 8(%rbx)
	movq	%rdx, 16(%rbx)
	movq	%rax, 96(%rbx)
	movups	%xmm0, 104(%rbx)
	jmp	.L33
	.p2align 4,,10
	.p2align 3
.L135:
	movq	%rdi, %rdx
	shrq	%rdi
	andl	$1, %edx
	negq	%rdx
	xorq	%rdi, %rdx
	addl	%r9d, %edx
	jmp	.L118
	.p2align 4,,10
	.p2align 3
.L65:
	movq	(%rsi), %rdx
	leaq	240(%rbx), %rdi
	andq	$-8, %rdi
	movq	%rdx, 232(%rbx)
	movq	-8(%rsi,%rax), %rdx
	movq	%rdx, -8(%r8,%rax)
	movq	%r8, %rdx
	subq	%rdi, %rdx
	leaq	(%rax,%rdx), %rcx
	subq	%rdx, %rsi
	shrq	$3, %rcx
	rep movsq
	jmp	.L66
.L136:
	cmpq	%r8, %rdi
	jb	.L45
	movq	16(%rbx), %rdx
	testb	$2, 8(%rdx)
	jne	.L45
	movq	%r8, 24(%rbx)
	movl	%esi, 32(%rbx)
	jmp	.L46
.L133:
	movl	(%rsi), %edx
	movl	%edx, 232(%rbx)
	movl	-4(%rsi,%rax), %edx
	movl	%edx, -4(%r8,%rax)
	jmp	.L66
.L131:
	movq	8(%r14), %rax
	movl	8(%rbx), %r8d
	movl	$13, %ecx
	movq	%rbx, %rdi
	movq	184(%rbx), %rdx
	movq	16(%rbx), %rsi
	movb	$0, 136(%rbx)
	cmpq	%rdx, %rax
	cmovnb	%rax, %rdx
	xorl	%eax, %eax
	movq	%rdx, %xmm0
	movq	%rdx, 184(%rbx)
	rep stosq
	punpcklqdq	%xmm0, %xmm0
	leaq	.LC1(%rip), %rax
	movl	%r8d, 8(%rbx)
	movups	%xmm0, 72(%rbx)
	pxor	%xmm0, %xmm0
	movl	$22, (%rbx)
	movq	%rsi, 16(%rbx)
	movq	%rax, 96(%rbx)
	movups	%xmm0, 104(%rbx)
	jmp	.L33
.L134:
	movzwl	-2(%rsi,%rax), %edx
	movw	%dx, -2(%r8,%rax)
	jmp	.L66
.L132:
	leaq	65772(%rbx), %rdi
	movl	$131072, %edx
	xorl	%esi, %esi
	call	memset@PLT
	movl	$0, 168(%rbx)
	jmp	.L39
	.cfi_endproc
.LFE34:
	.size	decode_next, .-decode_next
	.p2align 4
	.globl	cursor_next
	.type	cursor_next, @function
cursor_next:
.LFB39:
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
	pushq	%r12
	.cfi_def_cfa_offset 40
	.cfi_offset 12, -40
	movq	%rdi, %r12
	pushq	%rbp
	.cfi_def_cfa_offset 48
	.cfi_offset 6, -48
	pushq	%rbx
	.cfi_def_cfa_offset 56
	.cfi_offset 3, -56
	subq	$8, %rsp
	.cfi_def_cfa_offset 64
	cmpb	$0, 112(%rdi)
	jne	.L198
	movq	96(%rdi), %rdi
.L143:
	movq	72(%r12), %rax
	testq	%rax, %rax
	je	.L152
.L150:
	leaq	.LC2(%rip), %r13
	.p2align 4,,10
	.p2align 3
.L153:
	movq	64(%r12), %rcx
	testq	%rdi, %rdi
	je	.L165
	movq	88(%r12), %r8
	leaq	(%rax,%rax,2), %rdx
	movq	-24(%rcx,%rdx,8), %rdi
	movq	(%r8), %rsi
	cmpq	%rdi, 72(%rsi)
	jb	.L194
.L165:
	subq	$1, %rax
	movl	$196848, %esi
	movl	$1, %edi
	movq	%rax, 72(%r12)
	leaq	(%rax,%rax,2), %rax
	leaq	(%rcx,%rax,8), %rax
	movl	8(%rax), %r14d
	movq	16(%rax), %r15
	call	xcalloc@PLT
	movq	(%r12), %rcx
	movq	96(%r12), %rbx
	movq	%rax, %rbp
	movl	%r14d, %eax
	leaq	(%rax,%rax,4), %rdx
	movq	96(%rcx), %rax
	movl	%r14d, 8(%rbp)
	movq	%r13, 96(%rbp)
	leaq	(%rax,%rdx,8), %rax
	movq	%r15, 128(%rbp)
	movq	%rax, 120(%rbp)
	movq	%rax, 16(%rbp)
	movb	$1, 136(%rbp)
	jmp	.L154
	.p2align 4,,10
	.p2align 3
.L157:
	movq	72(%rbp), %rax
	cmpq	40(%r12), %rax
	jnb	.L199
.L154:
	movq	%rbp, %rsi
	movq	%r12, %rdi
	call	decode_next
	testb	%al, %al
	jne	.L157
.L156:
	movq	%rbp, %rdi
	call	free@PLT
	movq	96(%r12), %rdi
.L158:
	movq	72(%r12), %rax
	testq	%rax, %rax
	jne	.L153
.L152:
	xorl	%eax, %eax
	testq	%rdi, %rdi
	setne	112(%r12)
	je	.L137
	movq	88(%r12), %r8
.L169:
	movq	(%r8), %rax
.L137:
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
.L199:
	.cfi_restore_state
	cmpq	%rax, 48(%r12)
	jb	.L156
	movq	96(%r12), %rax
	movq	88(%r12), %rsi
	cmpq	104(%r12), %rax
	je	.L200
.L159:
	leaq	1(%rax), %rdi
	movq	%rdi, 96(%r12)
	movq	%rbp, (%rsi,%rax,8)
	testq	%rbx, %rbx
	je	.L160
	movq	72(%rbp), %r8
	jmp	.L161
	.p2align 4,,10
	.p2align 3
.L168:
	movq	%rax, (%rdx)
	testq	%rbx, %rbx
	je	.L160
.L161:
	movq	%rbx, %rdx
	leaq	-1(%rbx), %rbx
	shrq	%rbx
	movq	(%rsi,%rbx,8), %rax
	cmpq	72(%rax), %r8
	jne	.L196
	movl	8(%rax), %ecx
	cmpl	%ecx, 8(%rbp)
.L196:
	setb	%cl
	leaq	(%rsi,%rdx,8), %rdx
	testb	%cl, %cl
	jne	.L168
	movq	%rbp, (%rdx)
	jmp	.L158
	.p2align 4,,10
	.p2align 3
.L160:
	movq	%rsi, %rdx
	movq	%rbp, (%rdx)
	jmp	.L158
	.p2align 4,,10
	.p2align 3
.L200:
	leaq	104(%r12), %rdx
	movl	$8, %ecx
	xorl	%edi, %edi
	call	vec_grow@PLT
	movq	%rax, 88(%r12)
	movq	%rax, %rsi
	movq	96(%r12), %rax
	jmp	.L159
.L202:
	movq	%rsi, %rcx
.L171:
	movq	72(%r12), %rax
	movq	%r14, (%rcx)
	testq	%rax, %rax
	jne	.L150
.L194:
	movb	$1, 112(%r12)
	jmp	.L169
.L198:
	movq	88(%rdi), %rax
	movq	(%rax), %rbx
	jmp	.L139
	.p2align 4,,10
	.p2align 3
.L142:
	movq	72(%rbx), %rax
	cmpq	40(%r12), %rax
	jnb	.L201
.L139:
	movq	%rbx, %rsi
	movq	%r12, %rdi
	call	decode_next
	testb	%al, %al
	jne	.L142
.L140:
	movq	88(%r12), %rax
	movq	(%rax), %rdi
	call	free@PLT
	movq	96(%r12), %rax
	movq	88(%r12), %r8
	leaq	-1(%rax), %rdi
	movq	(%r8,%rdi,8), %rax
	movq	%rdi, 96(%r12)
	movq	%rax, (%r8)
.L141:
	cmpq	$1, %rdi
	jbe	.L143
	movq	88(%r12), %r8
	xorl	%r11d, %r11d
	movl	$1, %eax
	movq	(%r8), %r14
	movq	72(%r14), %r13
	jmp	.L149
.L203:
	cmpq	%r13, %rcx
	setb	%r9b
.L148:
	leaq	(%r8,%r11,8), %rcx
	testb	%r9b, %r9b
	je	.L171
	movq	%rdx, (%rcx)
	leaq	1(%rax,%rax), %rdx
	cmpq	%rdi, %rdx
	jnb	.L202
	movq	%rax, %r11
	movq	%rdx, %rax
.L149:
	leaq	0(,%rax,8), %r10
	leaq	1(%rax), %r9
	leaq	(%r8,%r10), %rsi
	movq	(%rsi), %rdx
	movq	72(%rdx), %rcx
	cmpq	%rdi, %r9
	jnb	.L144
	leaq	8(%r8,%r10), %rbx
	movq	(%rbx), %r10
	movq	72(%r10), %rbp
	cmpq	%rcx, %rbp
	jne	.L197
	movl	8(%rdx), %r15d
	cmpl	%r15d, 8(%r10)
.L197:
	setb	%r15b
	testb	%r15b, %r15b
	cmovne	%rbp, %rcx
	cmovne	%r10, %rdx
	cmovne	%rbx, %rsi
	cmovne	%r9, %rax
.L144:
	cmpq	%rcx, %r13
	jne	.L203
	movl	8(%r14), %ecx
	cmpl	%ecx, 8(%rdx)
	setb	%r9b
	jmp	.L148
.L201:
	cmpq	%rax, 48(%r12)
	jb	.L140
	movq	96(%r12), %rdi
	jmp	.L141
	.cfi_endproc
.LFE39:
	.size	cursor_next, .-cursor_next
	.p2align 4
	.globl	cursor_selects
	.type	cursor_selects, @function
cursor_selects:
.LFB41:
	.cfi_startproc
	movq	16(%rdi), %rdx
	movl	(%rsi), %ecx
	movq	(%rdi), %r8
	testq	%rdx, %rdx
	je	.L205
	xorl	%eax, %eax
	jmp	.L206
	.p2align 4,,10
	.p2align 3
.L221:
	addq	$1, %rax
	cmpq	%rax, %rdx
	je	.L220
.L206:
	cmpl	(%r8,%rax,4), %ecx
	jne	.L221
.L205:
	movq	24(%rdi), %rdx
	movl	4(%rsi), %ecx
	movq	8(%rdi), %rsi
	testq	%rdx, %rdx
	je	.L208
	xorl	%eax, %eax
	jmp	.L210
	.p2align 4,,10
	.p2align 3
.L222:
	addq	$1, %rax
	cmpq	%rax, %rdx
	je	.L208
.L210:
	cmpl	(%rsi,%rax,4), %ecx
	jne	.L222
	movl	$1, %eax
	ret
	.p2align 4,,10
	.p2align 3
.L208:
	testq	%rdx, %rdx
	sete	%al
	ret
	.p2align 4,,10
	.p2align 3
.L220:
	xorl	%eax, %eax
	ret
	.cfi_endproc
.LFE41:
	.size	cursor_selects, .-cursor_selects
	.p2align 4
	.globl	cursor_create
	.type	cursor_create, @function
cursor_create:
.LFB43:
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
	je	.L225
	movq	104(%rbx), %r11
	leaq	0(,%r11,4), %r12
	leaq	(%r12,%r11), %rax
	leaq	(%r15,%rax,8), %rax
	cmpq	%rax, %r15
	jnb	.L225
	movq	%r15, %rbp
	jmp	.L232
	.p2align 4,,10
	.p2align 3
.L227:
	leaq	(%r12,%r11), %rax
	addq	$40, %rbp
	leaq	(%r15,%rax,8), %rax
	cmpq	%rax, %rbp
	jnb	.L225
.L232:
	movq	24(%rbp), %r9
	testq	%r9, %r9
	je	.L227
	movq	%rbp, %rsi
	movq	%r14, %rdi
	call	cursor_selects
	testb	%al, %al
	je	.L227
	movq	16(%rbp), %rsi
	testq	%rsi, %rsi
	je	.L236
	leaq	(%r9,%r9,2), %rax
	leaq	(%rsi,%rax,8), %rcx
	cmpq	%rcx, %rsi
	jnb	.L236
	movq	%rsi, %rax
	xorl	%ebx, %ebx
	.p2align 4,,10
	.p2align 3
.L230:
	movzbl	20(%rax), %edi
	movq	%rax, %rdx
	addq	$24, %rax
	testb	%dil, %dil
	je	.L229
	movq	32(%r14), %rdi
	cmpq	%rdi, -16(%rax)
	jnb	.L229
	movabsq	$-6148914691236517205, %rbx
	subq	%rsi, %rdx
	sarq	$3, %rdx
	imulq	%rdx, %rbx
.L229:
	cmpq	%rcx, %rax
	jb	.L230
	leaq	(%rbx,%rbx,2), %rax
	leaq	(%rsi,%rax,8), %rsi
.L228:
	movq	8(%rsi), %r8
	subq	%rbx, %r9
	movq	64(%r13), %rsi
	movq	%r15, %rcx
	addq	%r9, 128(%r13)
	cmpq	%r10, 80(%r13)
	je	.L253
.L231:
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
	jmp	.L227
	.p2align 4,,10
	.p2align 3
.L225:
	cmpq	$1, %r10
	jbe	.L223
	movq	64(%r13), %rdi
	leaq	latest_first(%rip), %rcx
	movl	$24, %edx
	movq	%r10, %rsi
	call	qsort@PLT
.L223:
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
.L253:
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
	jmp	.L231
	.p2align 4,,10
	.p2align 3
.L236:
	xorl	%ebx, %ebx
	jmp	.L228
	.cfi_endproc
.LFE43:
	.size	cursor_create, .-cursor_create
	.p2align 4
	.globl	cursor_destroy
	.type	cursor_destroy, @function
cursor_destroy:
.LFB44:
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
	je	.L258
	movq	96(%rdi), %rax
	leaq	(%rbx,%rax,8), %rax
	cmpq	%rax, %rbx
	jnb	.L259
	.p2align 4,,10
	.p2align 3
.L257:
	movq	(%rbx), %rdi
	addq	$8, %rbx
	call	free@PLT
	movq	88(%rbp), %rdi
	movq	96(%rbp), %rax
	leaq	(%rdi,%rax,8), %rax
	cmpq	%rax, %rbx
	jb	.L257
.L255:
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
.L258:
	.cfi_restore_state
	xorl	%edi, %edi
	jmp	.L255
.L259:
	movq	%rbx, %rdi
	jmp	.L255
	.cfi_endproc
.LFE44:
	.size	cursor_destroy, .-cursor_destroy
	.p2align 4
	.globl	cursor_progress
	.type	cursor_progress, @function
cursor_progress:
.LFB45:
	.cfi_startproc
	movq	128(%rdi), %rax
	movsd	.LC3(%rip), %xmm0
	testq	%rax, %rax
	je	.L262
	movq	120(%rdi), %rdx
	testq	%rdx, %rdx
	js	.L264
	pxor	%xmm0, %xmm0
	cvtsi2sdq	%rdx, %xmm0
	testq	%rax, %rax
	js	.L266
.L270:
	pxor	%xmm1, %xmm1
	cvtsi2sdq	%rax, %xmm1
.L267:
	divsd	%xmm1, %xmm0
.L262:
	ret
	.p2align 4,,10
	.p2align 3
.L264:
	movq	%rdx, %rcx
	andl	$1, %edx
	pxor	%xmm0, %xmm0
	shrq	%rcx
	orq	%rdx, %rcx
	cvtsi2sdq	%rcx, %xmm0
	addsd	%xmm0, %xmm0
	testq	%rax, %rax
	jns	.L270
.L266:
	movq	%rax, %rdx
	andl	$1, %eax
	pxor	%xmm1, %xmm1
	shrq	%rdx
	orq	%rax, %rdx
	cvtsi2sdq	%rdx, %xmm1
	addsd	%xmm1, %xmm1
	jmp	.L267
	.cfi_endproc
.LFE45:
	.size	cursor_progress, .-cursor_progress
	.section	.rodata.cst8,"aM",@progbits,8
	.align 8
.LC3:
	.long	0
	.long	1072693248
	.ident	"GCC: (Debian 12.2.0-14+deb12u1) 12.2.0"
	.section	.note.GNU-stack,"",@progbits
