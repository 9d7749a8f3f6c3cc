#include "sym-support.h"

#include <dlfcn.h>

#include "sym/name.h"
#include "sym/site_cache.h"
#include "sym/spans.h"

static int build(void **state)
{
	int status = enter_scratch(state);
	shell("gcc -O2 -fPIC -c names.c");
	return status;
}

static void assert_named(struct subject *subject, uint64_t start, const char *name)
{
	assert_string_equal(names_at(subject, start + 3), name);
	assert_int_equal(subject->names.symbol_offset, 3);
}

static void every_layout_gives_the_same_names(void **state)
{
	(void)state;
	static const char *const links[] = {
		"names.o",
		"names.o -no-pie",
		"names.o -fuse-ld=lld",
		"names.o -fuse-ld=lld -Wl,--section-start=.text=0x500000",
		"names.o -Wl,-z,now,-z,ibtplt",
		"names.o -shared",
		"names.c -O2 -m32 -fPIC -shared -nostdlib",
	};
	for (size_t i = 0; i < COUNT_OF(links); i++) {
		shell("gcc %s -o linked", links[i]);
		SCOPED(subject_drop) struct subject linked = subject_of("linked");
		assert_named(&linked, outer_in("linked"), "outer");
		assert_named(&linked, offset_of("linked", "hidden"), "hidden");
		assert_named(&linked, offset_of("linked", "puts@plt"), "puts@plt");
		assert_warning(&linked, NULL);
	}
}

static void stripped_functions_keep_their_extent_but_take_no_name(void **state)
{
	(void)state;
	static const char *const links[] = { "-shared", "-static -Wl,--no-eh-frame-hdr" };
	for (size_t i = 0; i < COUNT_OF(links); i++) {
		shell("gcc %s names.o -o whole && strip whole -o stripped", links[i]);
		SCOPED(subject_drop) struct subject stripped = subject_of("stripped");
		assert_named(&stripped, offset_of("whole", "hidden"), "?");
		assert_named(&stripped, outer_in("whole"), i ? "?" : "outer");
	}
}

static void a_label_names_code_up_to_the_next_function(void **state)
{
	(void)state;
	shell("printf '.globl spin; spin: .skip 16, 0x90; .cfi_startproc; .skip 16, 0x90; .cfi_endproc\\n' "
	      ">spin.s && gcc -shared -nostdlib spin.s -o spin");
	SCOPED(subject_drop) struct subject spin = subject_of("spin");
	assert_named(&spin, offset_of("spin", "spin"), "spin");
	assert_named(&spin, offset_of("spin", "spin") + 16, "?");
}

static void packed_symbols_are_read(void **state)
{
	(void)state;
	shell("gcc names.o -o whole && objcopy --only-keep-debug whole mini && xz -0 mini && "
	      "objcopy -S --add-section .gnu_debugdata=mini.xz whole packed");
	SCOPED(subject_drop) struct subject packed = subject_of("packed");
	assert_named(&packed, offset_of("whole", "hidden"), "hidden");
}

static void go_names_are_left_whole(void **state)
{
	(void)state;
	shell("gcc names.o -o whole && objcopy --redefine-sym hidden=main.cold whole c && "
	      "objcopy --add-section .go.buildinfo=names.c c go");
	SCOPED(subject_drop) struct subject c = subject_of("c"), go = subject_of("go");
	assert_named(&c, offset_of("whole", "hidden"), "main");
	assert_named(&go, offset_of("whole", "hidden"), "main.cold");
}

static const char *outermost_name(struct subject *subject, struct link_addr addr)
{
	struct file_off off;
	assert_true(image_file_off(subject->binary.image, addr, &off));
	names_at(subject, off.value);
	return subject->names.names[subject->names.count - 1].function;
}

static void the_c_library_shows_its_public_names(void **state)
{
	(void)state;
	static const char *const names[] = {
		"malloc", "free", "read", "fopen", "open", "pthread_mutex_lock"
	};
	void *library = dlopen("libc.so.6", RTLD_LAZY);
	Dl_info info;
	assert_true(dladdr(dlsym(library, "read"), &info));
	SCOPED(subject_drop) struct subject libc = subject_of(info.dli_fname);
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		struct link_addr addr = { (char *)dlsym(library, names[i]) - (char *)info.dli_fbase };
		assert_string_equal(outermost_name(&libc, addr), names[i]);
	}
	dlclose(library);
}

static void the_vdso_has_names(void **state)
{
	(void)state;
	SCOPED(subject_drop) struct subject vdso = subject_of("[vdso]");
	bool found = false;
	for (size_t at = 0; at < image_bytes(vdso.binary.image).size; at++)
		found |= strstr(names_at(&vdso, at), "clock_gettime") != NULL;
	assert_true(found);
}

static void symbols_become_readable(void **state)
{
	(void)state;
	static const char *const cases[][2] = {
		{ "memcpy@@GLIBC_2.14", "memcpy" },
		{ "parse.isra.0.cold", "parse" },
		{ "parse.constprop.12.part.3", "parse" },
		{ "main._omp_fn", "main._omp_fn" },
		{ ".cold", ".cold" },
		{ "", "" },
		{ "_ZN4shop4cartIlE3addEl.cold", "shop::cart<long>::add" },
		{ "_ZN4shop3pay17h0123456789abcdefE.llvm.42", "shop::pay" },
		{ "_ZN15shop..cold..Box3pay17h0123456789abcdefE", "shop::cold::Box::pay" },
		{ "_RNvCs1234_4shop3pay", "shop::pay" },
		{ "_Znot", "_Znot" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		SCOPED(memory_drop) char *name = name_readable(cases[i][0]);
		assert_string_equal(name, cases[i][1]);
	}
}

static void a_name_of_exponential_length_is_cut(void **state)
{
	(void)state;
	SCOPED(buffer_free) struct buffer symbol = { 0 };
	buffer_printf(&symbol, "_Z1fI1pIiiE");
	for (const char *last = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *last; last++)
		buffer_printf(&symbol, "S0_IS%c_S%c_E", *last, *last);
	buffer_printf(&symbol, "Evv");
	SCOPED(memory_drop) char *name = name_readable(buffer_text(&symbol));
	assert_memory_equal(name, "f<p<int, int>, p<p<", 19);
	assert_in_range(strlen(name), 1000, 4096);
}

static void spans_agree_with_a_plain_search(void **state)
{
	(void)state;
	SCOPED(vec_drop) span_list spans = { 0 };
	unsigned seed = 1;
	for (uint32_t i = 0; i < 500; i++)
		spans_add(&spans, rand_r(&seed) % 70000, rand_r(&seed) % (i % 50 ? 100 : 9000), i);
	spans_index(&spans);
	for (uint64_t address = 0; address < 80000; address += 13) {
		uint64_t wanted = 0, found = 0;
		VEC_EACH(span, &spans)
			wanted += address - span->start < span->size ? span->value + 1 : 0;
		SPANS_EACH(span, &spans, address)
			found += span->value + 1;
		assert_int_equal(found, wanted);
	}
}

static void the_cache_is_bounded(void **state)
{
	(void)state;
	SCOPED(site_cache_free) struct site_cache cache = { 0 };
	struct site_names names = { .count = 1 };
	struct site site = { 0 };
	for (; site.address < 200000; site.address++) {
		names.names[0] = (struct site_name){ "work", "work.c", site.address };
		site_cache_put(&cache, site, &names);
	}
	assert_false(site_cache_get(&cache, (struct site){ 0 }, &names));
	assert_true(site_cache_get(&cache, (struct site){ .address = 199990 }, &names));
	assert_string_equal(names.names[0].function, "work");
	assert_int_equal(names.names[0].line, 199990);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_layout_gives_the_same_names),
		cmocka_unit_test(stripped_functions_keep_their_extent_but_take_no_name),
		cmocka_unit_test(a_label_names_code_up_to_the_next_function),
		cmocka_unit_test(packed_symbols_are_read),
		cmocka_unit_test(go_names_are_left_whole),
		cmocka_unit_test(the_c_library_shows_its_public_names),
		cmocka_unit_test(the_vdso_has_names),
		cmocka_unit_test(symbols_become_readable),
		cmocka_unit_test(a_name_of_exponential_length_is_cut),
		cmocka_unit_test(spans_agree_with_a_plain_search),
		cmocka_unit_test(the_cache_is_bounded),
	};
	return cmocka_run_group_tests(tests, build, remove_scratch);
}
