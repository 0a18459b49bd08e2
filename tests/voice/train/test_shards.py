import pytest

from floorcast.voice.train.shards import ShardedBatches


@pytest.mark.parametrize("loaders", [0, 2, 6])
def test_an_epoch_has_each_batch_once_and_a_loader_makes_a_shard_once(loaders):
    made, served = [], []

    def make(shard):
        made.append(shard)
        return [(shard, at) for at in range(5)]

    for loader in range(loaders or 1):
        batches = ShardedBatches(make, 6, 30, loaders)
        served += [batches[index] for index in range(loader, 30, loaders or 1)]
    assert sorted(made) == list(range(6))
    assert sorted(served) == [(shard, at) for shard in range(6) for at in range(5)]
