/* Plants network: fetch_quote waits for a loopback server which takes 140 ms
 * over each reply. "quotes serve" is that server and runs outside the traced
 * tree; it publishes the port the kernel gave it in quotes.port. */
#include <arpa/inet.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

static int serve(int sock, struct sockaddr_in *address)
{
	socklen_t length = sizeof *address;
	char message[512];

	if (bind(sock, (struct sockaddr *)address, length) || listen(sock, 1) ||
	    getsockname(sock, (struct sockaddr *)address, &length))
		err(1, "listen");
	FILE *file = fopen("quotes.new", "w");
	if (!file)
		err(1, "quotes.new");
	fprintf(file, "%d\n", ntohs(address->sin_port));
	fclose(file);
	rename("quotes.new", "quotes.port");

	int client = accept(sock, NULL, NULL);
	while (recv(client, message, sizeof message, MSG_WAITALL) > 0) {
		usleep(140000);
		send(client, message, sizeof message, MSG_NOSIGNAL);
	}
	return 0;
}

static int published_port(void)
{
	FILE *file;
	char line[16];

	while (!(file = fopen("quotes.port", "r")))
		usleep(5000);
	if (!fgets(line, sizeof line, file))
		errx(1, "quotes.port holds no port");
	fclose(file);
	unlink("quotes.port");
	return (int)strtol(line, NULL, 10);
}

__attribute__((noinline)) int fetch_quote(int sock)
{
	char message[512] = "price?";

	send(sock, message, sizeof message, MSG_NOSIGNAL);
	return recv(sock, message, sizeof message, MSG_WAITALL) > 0;
}

int main(int argc, char **argv)
{
	struct sockaddr_in address = { .sin_family = AF_INET };
	int sock = socket(AF_INET, SOCK_STREAM, 0), fetched = 0;

	alarm(10);
	address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	if (argc > 1 && argv[1][0] == 's')
		return serve(sock, &address);

	address.sin_port = htons(published_port());
	if (connect(sock, (struct sockaddr *)&address, sizeof address))
		err(1, "connect");
	for (int i = 0; i < 10; i++)
		fetched += fetch_quote(sock);
	printf("%d quotes\n", fetched);
	return 0;
}
