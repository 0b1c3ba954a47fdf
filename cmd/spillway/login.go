package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/spillway-gateway/spillway/internal/login"
	"github.com/spillway-gateway/spillway/internal/render/table"
)

// openLogins returns the user's sign-ins, and the gateway that a command means: that at address, else
// that of the environment, else that of the latest sign-in.
func openLogins(address string) (*login.Store, login.Gateway, error) {
	store, err := login.UsersStore()
	if err != nil {
		return nil, "", err
	}
	gateway, err := login.ParseGateway(cmp.Or(address, os.Getenv("SPILLWAY_ADMIN"), string(store.Latest()), defaultAdmin))
	return store, gateway, err
}

// withLogins makes cmd call run for the gateway that its argument or --admin names.
func withLogins(cmd *cobra.Command, run func(*login.Store, login.Gateway) error) *cobra.Command {
	address := cmd.Flags().String("admin", "", adminUsage)
	cmd.Args = cobra.MaximumNArgs(1)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if len(args) > 0 && *address != "" {
			return errors.New("give the gateway's address once, as the argument or as --admin")
		}
		store, gateway, err := openLogins(cmp.Or(append(args, *address)...))
		if err != nil {
			return err
		}
		return run(store, gateway)
	}
	return cmd
}

func loginCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "login [ADDRESS]",
		Short: "Sign in through the gateway's identity provider",
		Long: `Sign in through the identity provider of the gateway whose admin address you give. When other
commands are given no key, they then use this sign-in and this gateway.`,
		Example: "  spillway login https://spillway.example.com",
	}
	device := cmd.Flags().Bool("device", false,
		"show a code to enter on another device, as happens by itself where there is no browser")
	browser := cmd.Flags().Bool("browser", false, "use a browser on this machine, even if there seems to be none")
	cmd.MarkFlagsMutuallyExclusive("device", "browser")
	return withLogins(cmd, func(store *login.Store, gateway login.Gateway) error {
		flow := login.Automatic
		if *device {
			flow = login.Device
		} else if *browser {
			flow = login.Browser
		}
		if !gateway.IsConfidential() {
			cmd.PrintErrf("warning: %s is not https, so others on the network can read your tokens\n", gateway)
		}
		kept, me, err := store.SignIn(cmd.Context(), gateway, flow, cmd.ErrOrStderr())
		if err != nil {
			return err
		}
		if kept.RefreshToken == "" {
			cmd.PrintErrf("warning: the identity provider gave no refresh token, so this sign-in lapses at %s\n",
				formatTime(kept.Expires))
		}
		if os.Getenv("SPILLWAY_KEY") != "" {
			cmd.PrintErrln("warning: SPILLWAY_KEY is set, and other commands will use it until you unset it")
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "Signed in to %s as %s.\n", gateway, table.Printable(me.ID))
		return err
	})
}

func tokenCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "token [ADDRESS]",
		Short: "Print a fresh token of your sign-in",
		Long:  `Print a fresh token of your sign-in. Use it where a tool runs a command to get its API key.`,
	}
	return withLogins(cmd, func(store *login.Store, gateway login.Gateway) error {
		token, err := store.Token(cmd.Context(), gateway)
		if errors.Is(err, login.ErrNone) {
			return fmt.Errorf("%w; run `spillway login` with the gateway's admin address", err)
		}
		if err != nil {
			return err
		}
		_, err = fmt.Fprintln(cmd.OutOrStdout(), token)
		return err
	})
}

func logoutCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "logout [ADDRESS]",
		Short: "Forget your sign-in",
		Long:  "Forget your sign-in to a gateway, and ask the identity provider to end it.",
	}
	return withLogins(cmd, func(store *login.Store, gateway login.Gateway) error {
		notRevoked, err := store.SignOut(cmd.Context(), gateway)
		outcome := "Signed out of"
		if errors.Is(err, login.ErrNone) {
			outcome = "You were not signed in to"
		} else if err != nil {
			return err
		}
		if notRevoked != nil {
			cmd.PrintErrln("warning: the identity provider was not told to end the sign-in:", notRevoked)
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s %s.\n", outcome, gateway)
		return err
	})
}
