/*
 * HotSpot describes its own data structures, for debuggers, in the VMStructs tables that libjvm.so
 * exports. These are the entries that prof needs: the offset of a field, the address of a static
 * field, or the size of a type.
 */
#pragma once

#include "lib/runtime/vm/vm.h"

/*
 * X(member, is required, names). The names are alternatives from different versions, each as
 * "Type::field" or, for a size, as "Type".
 */
#define JVM_FIELDS(X)                                                                       \
	X(major_version, true, "Abstract_VM_Version::_vm_major_version")                    \
	X(heaps, true, "CodeCache::_heaps")                                                 \
	X(growable_length, true, "GrowableArrayBase::_len", "GenericGrowableArray::_len")   \
	X(growable_data, true, "GrowableArray<int>::_data")                                 \
	X(heap_memory, true, "CodeHeap::_memory")                                           \
	X(heap_segmap, true, "CodeHeap::_segmap")                                           \
	X(heap_segment_log2, true, "CodeHeap::_log2_segment_size")                          \
	X(space_start, true, "VirtualSpace::_low_boundary")                                 \
	X(space_end, true, "VirtualSpace::_high_boundary")                                  \
	X(block_used, true, "HeapBlock::Header::_used")                                     \
	X(block_size, true, "HeapBlock")                                                    \
	X(blob_name, true, "CodeBlob::_name")                                               \
	X(blob_size, true, "CodeBlob::_size")                                               \
	X(blob_frame_words, true, "CodeBlob::_frame_size")                                  \
	X(blob_code_begin, false, "CodeBlob::_code_begin")                                  \
	X(blob_code_offset, false, "CodeBlob::_code_offset")                                \
	X(blob_mutable_data, false, "CodeBlob::_mutable_data")                              \
	X(blob_mutable_size, false, "CodeBlob::_mutable_data_size")                         \
	X(blob_relocation_size, false, "CodeBlob::_relocation_size")                        \
	X(nmethod_size, true, "nmethod")                                                    \
	X(nmethod_method, true, "nmethod::_method", "CompiledMethod::_method")              \
	X(nmethod_id, true, "nmethod::_compile_id")                                         \
	X(nmethod_level, true, "nmethod::_comp_level")                                      \
	X(nmethod_stubs, true, "nmethod::_stub_offset")                                     \
	X(nmethod_original_pc, true, "nmethod::_orig_pc_offset")                            \
	X(nmethod_pcs, true, "nmethod::_scopes_pcs_offset")                                 \
	X(nmethod_pcs_end, false, "nmethod::_dependencies_offset")                          \
	X(nmethod_metadata, false, "nmethod::_metadata_offset")                             \
	X(nmethod_scopes, true, "nmethod::_scopes_data_offset",                             \
	  "CompiledMethod::_scopes_data_begin")                                             \
	X(nmethod_deopt, true, "nmethod::_deopt_handler_offset",                            \
	  "CompiledMethod::_deopt_handler_begin")                                           \
	X(nmethod_deopt_mh, true, "nmethod::_deopt_mh_handler_offset",                      \
	  "CompiledMethod::_deopt_mh_handler_begin")                                        \
	X(nmethod_immutable, false, "nmethod::_immutable_data")                             \
	X(nmethod_immutable_size, false, "nmethod::_immutable_data_size")                   \
	X(pc_desc_size, true, "PcDesc")                                                     \
	X(pc_desc_offset, true, "PcDesc::_pc_offset")                                       \
	X(pc_desc_scope, true, "PcDesc::_scope_decode_offset")                              \
	X(call_stub_return, true, "StubRoutines::_call_stub_return_address")                \
	X(interpreter, true, "AbstractInterpreter::_code")                                  \
	X(queue_buffer, true, "StubQueue::_stub_buffer")                                    \
	X(queue_end, true, "StubQueue::_queue_end")                                         \
	X(codelet_size, true, "InterpreterCodelet::_size")                                  \
	X(codelet_name, true, "InterpreterCodelet::_description")                           \
	X(method_const, true, "Method::_constMethod")                                       \
	X(const_size, true, "ConstMethod")                                                  \
	X(const_words, true, "ConstMethod::_constMethod_size")                              \
	X(const_pool, true, "ConstMethod::_constants")                                      \
	X(const_flags, true, "ConstMethod::_flags", "ConstMethod::_flags._flags")           \
	X(const_code_size, true, "ConstMethod::_code_size")                                 \
	X(const_name, true, "ConstMethod::_name_index")                                     \
	X(pool_size, true, "ConstantPool")                                                  \
	X(pool_cache, true, "ConstantPool::_cache")                                         \
	X(pool_holder, true, "ConstantPool::_pool_holder")                                  \
	X(pool_source, false, "ConstantPool::_source_file_name_index")                      \
	X(class_source, false, "InstanceKlass::_source_file_name_index")                    \
	X(class_name, true, "Klass::_name")                                                 \
	X(class_next, true, "Klass::_next_link")                                            \
	X(class_loader, true, "Klass::_class_loader_data")                                  \
	X(symbol_length, true, "Symbol::_length")                                           \
	X(symbol_body, true, "Symbol::_body")                                               \
	X(loaders, true, "ClassLoaderDataGraph::_head")                                     \
	X(loader_next, true, "ClassLoaderData::_next")                                      \
	X(loader_classes, true, "ClassLoaderData::_klasses")                                \
	X(counters_start, true, "PerfMemory::_start")                                       \
	X(counters_top, true, "PerfMemory::_top")                                           \
	X(counters_first, true, "PerfDataPrologue::entry_offset")                           \
	X(counter_size, true, "PerfDataEntry::entry_length")                                \
	X(counter_name, true, "PerfDataEntry::name_offset")                                 \
	X(counter_value, true, "PerfDataEntry::data_offset")                                \
	X(thread_list, false, "ThreadsSMRSupport::_java_thread_list")                       \
	X(thread_list_length, false, "ThreadsList::_length")                                \
	X(thread_list_items, false, "ThreadsList::_threads")                                \
	X(first_thread, false, "Threads::_thread_list")                                     \
	X(thread_next, false, "JavaThread::_next")                                          \
	X(thread_object, false, "JavaThread::_threadObj")                                   \
	X(thread_os, false, "JavaThread::_osthread", "Thread::_osthread")                   \
	X(os_thread_id, false, "OSThread::_thread_id")                                      \
	X(thread_class, false,                                                              \
	  "vmClasses::_klasses[static_cast<int>(vmClassID::Thread_klass_knum)]",            \
	  "SystemDictionary::_well_known_klasses[SystemDictionary::Thread_klass_knum]")     \
	X(string_class, false,                                                              \
	  "vmClasses::_klasses[static_cast<int>(vmClassID::String_klass_knum)]",            \
	  "SystemDictionary::_well_known_klasses[SystemDictionary::String_klass_knum]")     \
	X(class_pool, false, "InstanceKlass::_constants")                                   \
	X(class_fields, false, "InstanceKlass::_fields")                                    \
	X(class_field_stream, false, "InstanceKlass::_fieldinfo_stream")                    \
	X(oop_base, false, "CompressedOops::_base", "CompressedOops::_narrow_oop._base",    \
	  "Universe::_narrow_oop._base")                                                    \
	X(oop_shift, false, "CompressedOops::_shift", "CompressedOops::_narrow_oop._shift", \
	  "Universe::_narrow_oop._shift")                                                   \
	X(flags, false, "JVMFlag::flags")                                                   \
	X(flag_count, false, "JVMFlag::numFlags")                                           \
	X(flag_size, false, "JVMFlag")                                                      \
	X(flag_name, false, "JVMFlag::_name")                                               \
	X(flag_value, false, "JVMFlag::_addr")

/* An optional entry that is absent is 0, which no such entry can be otherwise. */
struct jvm_fields {
#define DECLARE_FIELD(member, ...) uint64_t member;
	JVM_FIELDS(DECLARE_FIELD)
#undef DECLARE_FIELD
};

/* The ELF addresses of the variables that describe the two tables. */
struct jvm_build {
	struct jvm_table {
		uint64_t entries, stride, type_name, value;
	} structs, types;
	uint64_t field_name, is_static, address;
};

/* False if the file does not export the tables. */
bool jvm_find_tables(const struct elf_file *file, struct jvm_build *out);

/* False if a required entry is missing. */
bool jvm_read_fields(struct vm *vm, struct jvm_fields *out);

/* A constant string of libjvm.so, by its run-time address; or NULL if it is somewhere else. */
const char *jvm_constant_text(const struct vm *vm, uint64_t addr);

/* Whether the boolean -XX option is on. */
bool jvm_has_flag(struct vm *vm, const struct jvm_fields *fields, const char *name);
