/* The two symbols of the custom-labels ABI, for polar.rs. */
const unsigned int custom_labels_abi_version __attribute__((used, retain)) = 1;
__thread const void *custom_labels_current_set;

void replace_set(const void *set);

void replace_set(const void *set)
{
	custom_labels_current_set = set;
}
