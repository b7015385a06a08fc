zookeeper_header = zookeeper/zookeeper.h
zookeeper_library = zookeeper_mt
