/* Runs Python from a library, after taking many pthread keys. */
#include <pthread.h>

int Py_BytesMain(int argc, char **argv);

int main(int argc, char **argv)
{
	static long value;
	for (int i = 0; i < 20; i++) {
		pthread_key_t key;
		pthread_key_create(&key, NULL);
		pthread_setspecific(key, i % 2 ? &value : (void *)0x123456789000);
	}
	return Py_BytesMain(argc, argv);
}
