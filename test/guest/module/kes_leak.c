// SPDX-License-Identifier: Apache-2.0 OR MIT
/* A write to /sys/module/kes_leak/parameters/leak allocates in several ways. Some blocks stay until the
 * unload. */
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/rcupdate.h>
#include <linux/slab.h>

enum {
	ROUNDS = 100,
	OBJECT_BYTES = 3072,
};

static struct kmem_cache *cache;
static void *plain[ROUNDS], *objects[ROUNDS], *wrapped[ROUNDS];
static bool has_leaked;

// A cache with a constructor is not merged with others.
static void construct(void *object)
{
}

static noinline void leak_some(int round)
{
	plain[round] = kmalloc(8192, GFP_KERNEL);  // mark: plain

	objects[round] = kmem_cache_alloc(cache, GFP_KERNEL);  // mark: cache

	wrapped[round] = kvmalloc(2048, GFP_KERNEL);  // mark: wrapped
}

static noinline void leak_nothing(void)
{
	void *volatile block = kvmalloc(2048, GFP_KERNEL);
	kvfree(block);
	block = kmem_cache_alloc(cache, GFP_KERNEL);
	if (block)
		kmem_cache_free(cache, block);
}

// These frees have no event, and each address is soon used again.
static noinline void free_in_bulk(void)
{
	void *block = kmalloc(512, GFP_KERNEL);
	if (block)
		kfree_bulk(1, &block);
}

static noinline void free_by_rcu(void)
{
	struct deferred {
		long values[20];
		struct rcu_head head;
	} *block = kmalloc(sizeof(*block), GFP_KERNEL);
	if (block)
		kfree_rcu(block, head);
}

static int leak(const char *value, const struct kernel_param *parameter)
{
	int round;
	if (has_leaked)
		return -EBUSY;
	has_leaked = true;
	for (round = 0; round < ROUNDS; round++) {
		leak_nothing();
		leak_some(round);
		free_in_bulk();
		free_by_rcu();
	}
	return 0;
}

static const struct kernel_param_ops operations = { .set = leak };
module_param_cb(leak, &operations, NULL, 0200);

static int __init leak_init(void)
{
	cache = kmem_cache_create("kes_leak", OBJECT_BYTES, 0, 0, construct);
	return cache ? 0 : -ENOMEM;
}

static void __exit leak_exit(void)
{
	int round;
	for (round = 0; round < ROUNDS; round++) {
		kfree(plain[round]);
		kvfree(wrapped[round]);
		if (objects[round])
			kmem_cache_free(cache, objects[round]);
	}
	kmem_cache_destroy(cache);
}

module_init(leak_init);
module_exit(leak_exit);
MODULE_DESCRIPTION("Something for kestrace's tests to find leaks in");
MODULE_LICENSE("Dual MIT/GPL");
