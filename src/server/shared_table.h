// A hash table in the shared area. dshash cannot be scanned before PostgreSQL 15, and its entries
// all have one size.
#pragma once

#include "server/shared_memory.h"

namespace idgen {

// An Entry has a member `key`, which has hash() and ==. Entries never move.
//
// The table has no lock. Its user holds one: exclusively to add or remove, and shared to look.
template <typename Entry, std::size_t Buckets>
class SharedTable {
  public:
    using Key = decltype(Entry::key);

    [[nodiscard]] std::size_t size() const { return size_; }
    [[nodiscard]] std::size_t bytes() const { return sizeof(*this) + size_ * sizeof(Node); }

    Entry* find(Key key) {
        Node* node = node_at(link_to(key));
        return node != nullptr ? &node->entry : nullptr;
    }

    // Adds an entry for a key that has none, with `extra` bytes after it. Returns nullptr if the
    // area is full.
    Entry* add(Key key, std::size_t extra = 0) {
        dsa_pointer& link = link_to(key);
        link = try_allocate_shared(sizeof(Node) + extra);
        if (!DsaPointerIsValid(link)) {
            return nullptr;
        }
        Entry& entry = (new (node_at(link)) Node())->entry;
        entry.key = key;
        ++size_;
        return &entry;
    }

    void remove(Key key) {
        if (dsa_pointer& link = link_to(key); DsaPointerIsValid(link)) {
            unlink_and_free(link);
        }
    }

    template <typename Test>
    void remove_if(Test test) {
        for (dsa_pointer& first : buckets_) {
            for (dsa_pointer* link = &first; DsaPointerIsValid(*link);) {
                if (Node* node = node_at(*link); test(node->entry)) {
                    unlink_and_free(*link);
                } else {
                    link = &node->next;
                }
            }
        }
    }

    template <typename Visit>
    void each(Visit visit) {
        for (const dsa_pointer first : buckets_) {
            for (Node* node = node_at(first); node != nullptr; node = node_at(node->next)) {
                visit(node->entry);
            }
        }
    }

  private:
    struct Node {
        dsa_pointer next = InvalidDsaPointer;
        Entry entry;
    };

    static Node* node_at(dsa_pointer pointer) {
        return static_cast<Node*>(dsa_get_address(shared_area(), pointer));
    }

    // The link that points to the key's node, or the empty one at the end of its chain.
    dsa_pointer& link_to(Key key) {
        dsa_pointer* link = &buckets_[key.hash() % Buckets];
        for (Node* node = node_at(*link); node != nullptr && node->entry.key != key;
             node = node_at(*link)) {
            link = &node->next;
        }
        return *link;
    }

    void unlink_and_free(dsa_pointer& link) {
        const dsa_pointer freed = link;
        link = node_at(freed)->next;
        --size_;
        dsa_free(shared_area(), freed);
    }

    std::size_t size_ = 0;
    std::array<dsa_pointer, Buckets> buckets_{};
};

}  // namespace idgen
