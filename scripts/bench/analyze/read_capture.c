/* read_capture FILE: merely reads it with libpcap, and prints the count of its frames. */
#include <pcap/pcap.h>
#include <stdlib.h>

int main(int count, char **arguments)
{
    char error[PCAP_ERRBUF_SIZE] = "give one file";
    pcap_t *capture = count == 2 ? pcap_open_offline(arguments[1], error) : NULL;
    if (!capture) {
        fprintf(stderr, "%s\n", error);
        return EXIT_FAILURE;
    }
    struct pcap_pkthdr *header = NULL;
    const u_char *bytes = NULL;
    long frames = 0;
    while (pcap_next_ex(capture, &header, &bytes) == 1)
        frames++;
    pcap_close(capture);
    printf("%ld\n", frames);
    return EXIT_SUCCESS;
}
