"""The formats of token ids. A format is a module with:

SUFFIXES                  those of one shard's files
shard(target)             a context that gives a function to write each batch with
dtype(target)             if it does not store ids as they come
describe_reader(directory, id_size)   if its reader needs other than its default arguments
MAX_STREAM_TOKENS         if the shards are one stream of ids, which may be cut at any token
finish(targets)           if the folder needs files of its own
"""

FORMATS = {
    "arrow": f"{__name__}.arrow",
    "flat": f"{__name__}.flat",
    "megatron": f"{__name__}.megatron",
    "datatrove": f"{__name__}.datatrove",
    "llmc": f"{__name__}.llmc",
    "datasets": f"{__name__}.datasets",
}
