// The server's headers, and every difference between its versions.
//
// ereport(ERROR) is a longjmp, so code that includes this file keeps no object with a destructor.
// Locks and memory are released by the server's own abort processing.
//
// Not "#pragma once": clang would not know this file again in a copy of a tree that precompiled it.
#ifndef IDGEN_SERVER_PG_H
#define IDGEN_SERVER_PG_H

// The server's headers redefine names of the C library, so the standard ones come first.
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <new>
#include <numeric>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

#define IDGEN_SERVER_LAYER

extern "C" {
#include "postgres.h"

// 19 changes the meaning of fields that we read, and can publish sequences, so a build that
// happened to succeed would not be safe.
#if PG_VERSION_NUM < 140000 || PG_VERSION_NUM >= 190000
#error "pg_idgen needs PostgreSQL 14 to 18; set PG_CONFIG to the pg_config of one of those"
#endif
#if SIZEOF_VOID_P < 8
#error "pg_idgen needs a 64-bit platform"
#endif

// Before 16 this is empty, which would hide the entry points under -fvisibility=hidden.
#undef PGDLLEXPORT
#define PGDLLEXPORT __attribute__((visibility("default")))

#include "access/genam.h"
#include "access/heapam.h"
#include "access/htup_details.h"
#include "access/relation.h"
#include "access/reloptions.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/timeline.h"
#include "access/twophase.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "access/xlog_internal.h"
#include "access/xloginsert.h"
#include "catalog/dependency.h"
#include "catalog/indexing.h"
#include "catalog/namespace.h"
#include "catalog/objectaccess.h"
#include "catalog/objectaddress.h"
#include "catalog/partition.h"
#include "catalog/pg_am.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_class.h"
#include "catalog/pg_database.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_foreign_server.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_language.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_publication.h"
#include "catalog/pg_sequence.h"
#include "catalog/pg_trigger.h"
#include "catalog/pg_type.h"
#include "catalog/pg_user_mapping.h"
#include "commands/comment.h"
#include "commands/defrem.h"
#include "commands/event_trigger.h"
#include "commands/extension.h"
#include "commands/sequence.h"
#include "commands/trigger.h"
#include "common/base64.h"
#include "common/hashfn.h"
#include "common/int.h"
#include "executor/spi.h"
#include "fmgr.h"
#include "foreign/foreign.h"
#include "funcapi.h"
#include "lib/hyperloglog.h"
#include "libpq/pqformat.h"
#include "libpq/pqsignal.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "nodes/supportnodes.h"
#include "optimizer/optimizer.h"
#include "parser/parse_clause.h"
#include "parser/parse_collate.h"
#include "parser/parse_func.h"
#include "parser/parse_relation.h"
#include "parser/parser.h"
#include "pgstat.h"
#include "port/pg_bswap.h"
#include "postmaster/bgworker.h"
#include "postmaster/interrupt.h"
#include "postmaster/postmaster.h"
#include "replication/logicalworker.h"
#include "replication/slot.h"
#include "replication/syncrep.h"
#include "replication/walreceiver.h"
#include "replication/walsender.h"
#include "replication/walsender_private.h"
#include "rewrite/rewriteHandler.h"
#include "storage/buf_internals.h"
#include "storage/bufmgr.h"
#include "storage/condition_variable.h"
#include "storage/fd.h"
#include "storage/ipc.h"
#include "storage/latch.h"
#include "storage/lmgr.h"
#include "storage/lwlock.h"
#include "storage/pmsignal.h"
#include "storage/proc.h"
#include "storage/procarray.h"
#include "storage/shmem.h"
#include "tcop/pquery.h"
#include "tcop/tcopprot.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/catcache.h"
#include "utils/datum.h"
#include "utils/dsa.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/guc_tables.h"
#include "utils/hsearch.h"
#include "utils/inval.h"
#include "utils/json.h"
#include "utils/jsonb.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/resowner.h"
#include "utils/rls.h"
#include "utils/ruleutils.h"
#include "utils/snapmgr.h"
#include "utils/sortsupport.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"
#include "utils/tuplestore.h"
#include "utils/typcache.h"
#include "utils/uuid.h"
#include "utils/varlena.h"

#if PG_VERSION_NUM >= 150000
#include "access/xlogrecovery.h"
#endif
#if PG_VERSION_NUM >= 160000
#include "nodes/miscnodes.h"
#include "varatt.h"
#endif
#if PG_VERSION_NUM >= 170000
#include "storage/dsm_registry.h"
#endif
}

// Defines a function that SQL can call.
#define IDGEN_FUNCTION(name)                  \
    extern "C" {                              \
    PGDLLEXPORT Datum name(PG_FUNCTION_ARGS); \
    PG_FUNCTION_INFO_V1(name);                \
    }                                         \
    extern "C" Datum name([[maybe_unused]] PG_FUNCTION_ARGS)

// Soft input errors arrived in 16.
#if PG_VERSION_NUM < 160000
#define ereturn(context, dummy_value, ...) \
    do {                                   \
        (void)(context);                   \
        ereport(ERROR, __VA_ARGS__);       \
    } while (0)
#endif

namespace idgen {

// What pg_b64_encode() reads and pg_b64_decode() writes.
using Base64Byte = std::conditional_t<PG_VERSION_NUM >= 180000, uint8, char>;

inline const timespec& status_change_time(const struct stat& file) {
#ifdef __APPLE__
    return file.st_ctimespec;
#else
    return file.st_ctim;
#endif
}

inline bool owns_relation(Oid relation, Oid role) {
#if PG_VERSION_NUM >= 160000
    return object_ownercheck(RelationRelationId, relation, role);
#else
    return pg_class_ownercheck(relation, role);
#endif
}

// With no trigger, and no constraint but those of indexes. The caller has locked the row.
inline void update_row_and_indexes(ResultRelInfo* target, EState* executor, ItemPointer row,
                                   TupleTableSlot* values, Snapshot snapshot) {
#if PG_VERSION_NUM >= 160000
    TU_UpdateIndexes indexes = TU_None;
    simple_table_tuple_update(target->ri_RelationDesc, row, values, snapshot, &indexes);
    if (indexes != TU_None) {
        list_free(ExecInsertIndexTuples(target, values, executor, false, false, nullptr, NIL,
                                        indexes == TU_Summarizing));
    }
#else
    bool needs_entries = false;
    simple_table_tuple_update(target->ri_RelationDesc, row, values, snapshot, &needs_entries);
    if (needs_entries) {
        list_free(ExecInsertIndexTuples(target, values, executor, false, false, nullptr, NIL));
    }
#endif
}

// Has `member` the role's rights, and may it SET ROLE to it?
inline bool may_act_as(Oid member, Oid role) {
#if PG_VERSION_NUM >= 160000
    return has_privs_of_role(member, role) && member_can_set_role(member, role);
#else
    return has_privs_of_role(member, role);
#endif
}

inline bool may_create_in(Oid schema, Oid role) {
#if PG_VERSION_NUM >= 160000
    return object_aclcheck(NamespaceRelationId, schema, role, ACL_CREATE) == ACLCHECK_OK;
#else
    return pg_namespace_aclcheck(schema, role, ACL_CREATE) == ACLCHECK_OK;
#endif
}

inline bool may_execute(Oid function, Oid role) {
#if PG_VERSION_NUM >= 160000
    return object_aclcheck(ProcedureRelationId, function, role, ACL_EXECUTE) == ACLCHECK_OK;
#else
    return pg_proc_aclcheck(function, role, ACL_EXECUTE) == ACLCHECK_OK;
#endif
}

inline bool may_use_foreign_server(Oid server, Oid role) {
#if PG_VERSION_NUM >= 160000
    return object_aclcheck(ForeignServerRelationId, server, role, ACL_USAGE) == ACLCHECK_OK;
#else
    return pg_foreign_server_aclcheck(server, role, ACL_USAGE) == ACLCHECK_OK;
#endif
}

inline bool holds_lock(const LOCKTAG& tag, LOCKMODE mode) {
#if PG_VERSION_NUM >= 170000
    return LockHeldByMe(&tag, mode, false);
#else
    return LockHeldByMe(&tag, mode);
#endif
}

inline bool holds_relation_lock(Oid relation, LOCKMODE mode) {
    LOCKTAG tag;
    SET_LOCKTAG_RELATION(tag, MyDatabaseId, relation);
    return holds_lock(tag, mode);
}

// Would a rollback take away the relation, or its present storage?
inline bool is_uncommitted(Relation relation) {
#if PG_VERSION_NUM >= 160000
    const SubTransactionId rewrite = relation->rd_firstRelfilelocatorSubid;
#else
    const SubTransactionId rewrite = relation->rd_firstRelfilenodeSubid;
#endif
    return relation->rd_createSubid != InvalidSubTransactionId ||
           rewrite != InvalidSubTransactionId;
}

inline xl_seq_rec sequence_record(Relation sequence) {
#if PG_VERSION_NUM >= 160000
    return {sequence->rd_locator};
#else
    return {sequence->rd_node};
#endif
}

// Does this shared buffer hold the first page of that file, at this instant? It takes no lock.
inline bool holds_first_page(Buffer buffer, const xl_seq_rec& file) {
    BufferDesc* header = GetBufferDescriptor(buffer - 1);
    const BufferTag& tag = header->tag;
#if PG_VERSION_NUM >= 160000
    const bool is_same_file = BufTagMatchesRelFileLocator(&tag, &file.locator);
#else
    const bool is_same_file = RelFileNodeEquals(tag.rnode, file.node);
#endif
    std::atomic_thread_fence(std::memory_order_acquire);
    return is_same_file && tag.blockNum == 0 && tag.forkNum == MAIN_FORKNUM &&
           (pg_atomic_read_u32(&header->state) & BM_VALID) != 0;
}

// What a snapshot that is taken now would have as its xmax, with its epoch.
inline std::uint64_t first_unended_xid() {
    LWLockAcquire(ProcArrayLock, LW_SHARED);
#if PG_VERSION_NUM >= 170000
    FullTransactionId xid = TransamVariables->latestCompletedXid;
#else
    FullTransactionId xid = ShmemVariableCache->latestCompletedXid;
#endif
    LWLockRelease(ProcArrayLock);
    FullTransactionIdAdvance(&xid);
    return U64FromFullTransactionId(xid);
}

// Counted from 1, up to pgstat_fetch_stat_numbackends().
inline const PgBackendStatus& backend_status(int index) {
#if PG_VERSION_NUM >= 160000
    return pgstat_get_local_beentry_by_index(index)->backendStatus;
#else
    return pgstat_fetch_stat_local_beentry(index)->backendStatus;
#endif
}

// Not during recovery.
inline TimeLineID insertion_timeline() {
#if PG_VERSION_NUM >= 150000
    return GetWALInsertionTimeLine();
#else
    return ThisTimeLineID;
#endif
}

// Could a rollback take a relation back to earlier storage, and leave the relation standing?
inline bool has_revocable_storage(Relation relation) {
#if PG_VERSION_NUM >= 160000
    const std::array rewrites = {relation->rd_firstRelfilelocatorSubid,
                                 relation->rd_newRelfilelocatorSubid};
#else
    const std::array rewrites = {relation->rd_firstRelfilenodeSubid,
                                 relation->rd_newRelfilenodeSubid};
#endif
    return std::any_of(rewrites.begin(), rewrites.end(), [&](SubTransactionId rewrite) {
        return rewrite != InvalidSubTransactionId && rewrite != relation->rd_createSubid;
    });
}

// Does synchronous_standby_names name a standby? As at commit, reading this takes no lock.
//
// A minor release turned the shared byte from a boolean into two flags. A library may be loaded by
// any minor release of its major one, so the running server decides how to read it.
inline bool sync_standbys_defined() {
    constexpr uint8 kInitialized = 1;
    constexpr uint8 kDefined = 2;
    static const bool has_flags = [] {
        constexpr std::array kFirstWithFlags = {140018, 150013, 160009, 170005, 0};
        return pg_strtoint32(GetConfigOption("server_version_num", false, false)) >=
               kFirstWithFlags[std::min(PG_VERSION_NUM / 10000, 18) - 14];
    }();
#ifdef SYNC_STANDBY_DEFINED
    static_assert(SYNC_STANDBY_INIT == kInitialized && SYNC_STANDBY_DEFINED == kDefined);
    const void* byte = &WalSndCtl->sync_standbys_status;
#else
    const void* byte = &WalSndCtl->sync_standbys_defined;
#endif
    const uint8 status = *static_cast<const volatile uint8*>(byte);
    if ((status & kInitialized) != 0) {
        return !has_flags || (status & kDefined) != 0;
    }
    // Just after a start, the checkpointer may not have published the setting yet.
    return ConfigReloadPending == 0 && SyncRepStandbyNames != nullptr &&
           SyncRepStandbyNames[0] != '\0';
}

// A wait event with a name of its own where the server has those.
inline uint32 new_wait_event([[maybe_unused]] const char* name) {
#if PG_VERSION_NUM >= 170000
    return WaitEventExtensionNew(name);
#else
    return PG_WAIT_EXTENSION;
#endif
}

// The caller frees it.
inline WaitEventSet* new_wait_event_set(int events) {
#if PG_VERSION_NUM >= 170000
    return CreateWaitEventSet(nullptr, events);
#else
    return CreateWaitEventSet(CurrentMemoryContext, events);
#endif
}

// A small block of shared memory that needs no preloading. `initialize` runs once per server life.
inline void* attach_named_memory(const char* name, Size size, void (*initialize)(void*)) {
    bool found = false;
#if PG_VERSION_NUM >= 170000
    return GetNamedDSMSegment(name, size, initialize, &found);
#else
    LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
    void* memory = ShmemInitStruct(name, size, &found);
    if (!found) {
        initialize(memory);
    }
    LWLockRelease(AddinShmemInitLock);
    return memory;
#endif
}

inline bool walk_expression(Node* node, bool (*visit)(Node*, void*), void* context) {
#if PG_VERSION_NUM >= 160000
    return expression_tree_walker(node, visit, context);
#else
    // The cast through void (*)() tells the compiler that the other signature is meant.
    return expression_tree_walker(
        node, reinterpret_cast<bool (*)()>(reinterpret_cast<void (*)()>(visit)), context);
#endif
}

// A setting or its placeholder, or nullptr.
inline const config_generic* find_setting(const char* name) {
#if PG_VERSION_NUM >= 160000
    return find_option(name, false, true, DEBUG5);
#else
    for (const config_generic* setting : std::span(get_guc_variables(), GetNumConfigOptions())) {
        if (pg_strcasecmp(setting->name, name) == 0) {
            return setting;
        }
    }
    return nullptr;
#endif
}

// From 15 on, a sort knows this comparator by its address, and runs code that has it inlined.
inline void compare_as_unsigned(SortSupport sort) {
#if PG_VERSION_NUM >= 150000
    sort->comparator = ssup_datum_unsigned_cmp;
#else
    sort->comparator = [](Datum a, Datum b, SortSupport) { return int{a > b} - int{a < b}; };
#endif
}

inline void reserve_setting_prefix(const char* prefix) {
#if PG_VERSION_NUM >= 150000
    MarkGUCPrefixReserved(prefix);
#else
    EmitWarningsOnPlaceholders(prefix);
#endif
}

}  // namespace idgen

#endif  // IDGEN_SERVER_PG_H
