hub_library = pq
