/* Takes each kind of lock ten times. It knows nothing of omnitrace. */
#include <pthread.h>

int main(void) {
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  pthread_rwlock_t shared = PTHREAD_RWLOCK_INITIALIZER;
  pthread_spinlock_t spin;
  int failed = pthread_spin_init(&spin, 0);
  for (int turn = 0; turn < 10; turn++) {
    failed |= pthread_mutex_lock(&mutex);
    failed |= turn % 2 ? pthread_rwlock_rdlock(&shared) : pthread_rwlock_wrlock(&shared);
    failed |= pthread_spin_lock(&spin);
    failed |= pthread_mutex_unlock(&mutex);
    failed |= pthread_spin_unlock(&spin);
    failed |= pthread_rwlock_unlock(&shared);
  }
  return failed;
}
